// The sentences of a source, as the log holds them.

import { h, table } from "./dom.js";
import { t } from "./words.js";

const MAX_PARAGRAPH = 6; // in sentences, where the log does not say which belong together

function goesOn(block, sentence) {
  const [last, kind] = [block.at(-1), sentence.kind ?? "text"];
  if (kind !== (last.kind ?? "text") || sentence.heading !== last.heading) return false;
  if (kind === "row") return ["group", "caption", "columns"].every((key) => `${sentence[key]}` === `${last[key]}`);
  return kind === "text" && (sentence.passage ? sentence.passage === last.passage : block.length < MAX_PARAGRAPH);
}

function draw(block) {
  const [{ kind = "text", aside, caption, columns }] = block;
  const shown = (sentence, text = sentence.text) => (sentence.isMarked && text ? h("mark", {}, text) : text);
  if (kind === "row" && columns && block.every((row) => row.cells))
    return table(
      columns,
      block.map((row) => row.cells.map((cell) => shown(row, cell))),
      caption,
    );
  if (kind === "row") return [caption && h("p.faint", {}, caption), block.map((row) => h("p.item", {}, shown(row)))];
  const tag = { code: "pre", heading: "h3", text: "p" }[kind] ?? "p.item";
  return h(
    aside ? `${tag}.faint` : tag,
    {},
    block.map((sentence, at) => [at > 0 && " ", shown(sentence)]),
  );
}

// `marked` counts from 1.
export function storedText(source, marked) {
  const blocks = [];
  source.sentences.forEach((stored, at) => {
    const sentence = { ...stored, isMarked: at + 1 === marked };
    if (blocks.length && goesOn(blocks.at(-1), sentence)) blocks.at(-1).push(sentence);
    else blocks.push([sentence]);
  });
  const heading = ([first], before = {}) =>
    first.heading &&
    first.heading !== before.heading &&
    ![first.kind, before.kind].includes("heading") &&
    first.heading;
  const body = blocks.map((block, at) => {
    const title = heading(block, blocks[at - 1]?.at(-1));
    return [title && h("h3", {}, title), draw(block)];
  });
  const rest = source.path
    ? t("These are only the passages of the file that matched. It has {count} more sentences.", {
        count: source.left_out,
      })
    : t("{count} more sentences were not kept.", { count: source.left_out });
  return [h("div.source", { dir: "auto" }, body), source.left_out && h("p.notice", {}, rest)];
}
