// The sheet that opens beside a view.

import { fill, h, problem } from "./dom.js";
import { enterSheet } from "./travel.js";
import { t } from "./words.js";

const sheet = document.querySelector("dialog");
let latest = 0;

export const showMark = () => sheet.querySelector("mark, .box")?.scrollIntoView({ block: "center", inline: "center" });

// `load` gives a title, the lines under it, and a body.
export async function openSheet(load) {
  const [turn, address] = [++latest, location.href];
  const failed = (error) => ({ title: t("Not shown"), body: problem(error) });
  const { title, details, body } = await load().catch(failed);
  if (turn !== latest || address !== location.href) return;
  const close = h("button.quiet", { "aria-label": t("Close"), onclick: () => sheet.close() }, "✕");
  const content = h("div.sheet-body", { tabindex: 0 }, body);
  fill(
    sheet,
    h("div.sheet-head", {}, h("div", {}, h("h2", { id: "sheet-title", dir: "auto" }, title), details), close),
    content,
  );
  await enterSheet();
  content.focus();
  showMark();
}
