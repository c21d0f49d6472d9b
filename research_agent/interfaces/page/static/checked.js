// A checked document: each statement marked, and beside it the sources of the one that is chosen.

import { citeButton } from "./claims.js";
import { badge, fill, h, outside } from "./dom.js";
import { place, quoted } from "./place.js";
import { t } from "./words.js";

// The worst first. Each has a name, a sign and a kind of underline, so that none rests on colour.
const VERDICTS = {
  contradicted: ["contradicted", "✗"],
  not_stated: ["not_stated", "?"],
  partly: ["partly_supported", "◐"],
  unreachable: ["unreachable", "⊘"],
  unchecked: ["not_checked", "…"],
  supported: ["supported", "✓"],
  uncited: ["uncited", ""],
};
const KEYS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
const isProblem = ({ verdict }) => !["supported", "uncited"].includes(verdict);

function sources(run, { text, verdict, note, cites, others }) {
  const quote = (at) =>
    h("li", {}, citeButton(run, at), h("div", {}, quoted(run.citations[at]), place(run.citations[at])));
  return [
    h("p.said", { dir: "auto" }, text),
    note && h("p", { dir: "auto" }, note),
    verdict === "uncited" && h("p.faint", {}, t("It cites no source, so it was not checked.")),
    h("ol.quotes", {}, cites.map(quote)),
    others.map(({ url, link }) => h("p.faint", {}, link ? outside(link, url) : url)),
  ];
}

export function checked(run, waysOn) {
  const { statements, remarks, may_change } = run.shaped.check;
  const [title, beside] = [h("div.heading", { "aria-live": "polite" }), h("div", { "aria-live": "polite" })];
  let current = 0;

  function choose(at) {
    Object.assign(marked[current], { tabIndex: -1, ariaCurrent: false });
    current = (at + statements.length) % statements.length;
    Object.assign(marked[current], { tabIndex: 0, ariaCurrent: true });
    const number = t("Statement {number} of {count}", { number: current + 1, count: statements.length });
    fill(title, h("h2", {}, number), badge(VERDICTS[statements[current].verdict][0]));
    fill(beside, sources(run, statements[current]));
    marked[current].scrollIntoView({ block: "nearest" });
  }
  function onKey(event) {
    if (!KEYS[event.key] || event.altKey || event.metaKey) return;
    event.preventDefault();
    choose(current + KEYS[event.key]);
    marked[current].focus({ preventScroll: true });
  }
  const problemAfter = (start) => {
    const next = statements.findIndex((each, at) => at > start && isProblem(each));
    return next < 0 ? Math.max(0, statements.findIndex(isProblem)) : next;
  };
  const marked = statements.map(({ text, verdict }, at) => {
    const [name, sign] = VERDICTS[verdict];
    const properties = {
      role: "button",
      tabindex: -1,
      "data-status": name,
      onclick: () => choose(at),
      onkeydown: onKey,
    };
    return h("span.statement", properties, text, h("b", { role: "img", "aria-label": badge(name).textContent }, sign));
  });
  const byParagraph = Map.groupBy(marked, (_, at) => statements[at].paragraph);
  const paragraph = ({ kind, text }, at) => {
    const tag = { heading: "h3", code: "pre", item: "p.item", row: "p.item" }[kind] ?? "p";
    return h(tag, { dir: "auto" }, byParagraph.get(at)?.map((each) => [each, " "]) ?? text);
  };
  const button = (label, to) => h("button", { onclick: () => choose(to()) }, label);
  const steps = [
    button(t("Previous"), () => current - 1),
    button(t("Next"), () => current + 1),
    statements.some(isProblem) && button(t("Next problem"), () => problemAfter(current)),
  ];
  const counts = Object.entries(VERDICTS).map(([verdict, [name, sign]]) => {
    const number = statements.filter((each) => each.verdict === verdict).length;
    return number > 0 && h("span", {}, `${number} `, badge(name), ` ${sign}`);
  });
  choose(problemAfter(-1));
  return [
    h("p.facts.tally", {}, counts),
    [...new Set([...remarks, ...run.result.warnings])].map((remark) => h("p.notice", {}, remark)),
    may_change && [h("p.faint", {}, t("Some statements may end otherwise if the check goes on.")), waysOn],
    h(
      "div.checked",
      {},
      h("article.card", { "aria-label": t("The document") }, run.result.paragraphs.map(paragraph)),
      h("aside.card", {}, h("div.actions", {}, steps), title, beside),
    ),
  ];
}
