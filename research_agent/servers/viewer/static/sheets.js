// What opens beside a run: a stored source, or a request as the model got it.

import { get, runPath } from "./api.js";
import { h, openSheet, outside, when } from "./dom.js";

export function showSource(run, number, citation) {
  return openSheet(async () => {
    if (number === null) throw new Error("The log does not hold this quote's source. Run `runs replay` on it.");
    const source = await get(`${runPath(run.name)}/sources/${number}`);
    const link = citation?.link ?? source.link;
    const facts = [
      source.path ?? source.origin,
      source.args,
      source.date && `dated ${source.date}`,
      `read ${when(source.read_at)}`,
    ];
    const details = [
      h("p.faint", {}, facts.filter(Boolean).join(" · ")),
      link && outside(link, citation ? "Open the live page at this text" : "Open the live page"),
    ];
    return { title: source.title || source.origin, details, body: sentences(source, citation?.sentence) };
  });
}

function sentences(source, marked) {
  const body = h("div.source", { dir: "auto" });
  let heading, paragraph;
  source.sentences.forEach(({ text, kind = "text", heading: under, aside, passage }, at) => {
    const words = at + 1 === marked ? h("mark", {}, text) : text;
    const isNew = under !== heading;
    if (isNew && under && kind !== "heading" && source.sentences[at - 1]?.kind !== "heading")
      body.append(h("h3", {}, under));
    heading = under;
    const goesOn = passage ? passage === source.sentences[at - 1]?.passage : paragraph?.childNodes.length < 12;
    if (kind === "text" && paragraph && !isNew && goesOn) return paragraph.append(" ", words);
    const block = h({ code: "pre", heading: "h3", text: "p" }[kind] ?? "p.item", {}, words);
    block.classList.toggle("faint", Boolean(aside));
    paragraph = kind === "text" ? block : null;
    body.append(block);
  });
  const rest = source.path
    ? `These are only the passages of the file that matched. It has ${source.left_out} more sentences.`
    : `${source.left_out} more sentences were not kept.`;
  return [body, source.left_out && h("p.notice", {}, rest)];
}

export function showRequest(run, number) {
  return openSheet(async () => {
    const { role, model, messages, options, reply } = await get(`${runPath(run.name)}/requests/${number}`);
    const part = (title, text) => [h("h3", {}, title), h("pre", {}, text)];
    const said = [
      reply?.error ?? reply?.text ?? "None arrived.",
      ...(reply?.calls ?? []).map((call) => `${call.name} ${call.arguments}`),
    ];
    return {
      title: `Request ${number}: ${role}`,
      details: h("p.faint", {}, model),
      body: [
        messages.map((message) => part(message.role, message.content)),
        part("reply", said.join("\n")),
        h("details", {}, h("summary", {}, "Options"), h("pre", {}, JSON.stringify(options, null, 2))),
      ],
    };
  });
}
