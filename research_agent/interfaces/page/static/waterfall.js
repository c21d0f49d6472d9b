// When each call and model request of a run began and ended.

import { badge, h, section } from "./dom.js";
import { showRequest } from "./request.js";
import { showSource } from "./source.js";
import { t } from "./words.js";

export function waterfall(run) {
  const total = Math.max(0.001, ...run.waterfall.map((span) => span.end));
  const share = (seconds) => `${(100 * seconds) / total}%`;
  const row = (span) => {
    const open = span.request
      ? () => showRequest(run, span.request)
      : span.source && (() => showSource(run, span.source));
    const name = span.request ? `${span.request}. ${span.name}` : span.name;
    return h(
      "li",
      { "data-mark": span.mark, "data-kind": span.kind },
      h(
        "div.what",
        {},
        open ? h("button.link", { onclick: open }, name) : h("span", {}, name),
        span.mark !== "done" && badge(span.mark),
        h("span.clip.faint", { title: span.subject }, span.kind === "tool" ? span.subject : span.notes[0]),
      ),
      h(
        "div.track",
        {},
        h("span.bar", {
          style: { marginLeft: `min(${share(span.start)}, 100% - 4px)`, width: share(span.end - span.start) },
        }),
      ),
      h("span.number.faint", {}, `${(span.end - span.start).toFixed(2)} s`),
      ["failed", "rejected"].includes(span.mark) &&
        span.notes.slice(span.mark === "rejected").map((text) => h("p.note", {}, text)),
    );
  };
  const tasks = [...Map.groupBy(run.waterfall, (span) => span.task)];
  const label = (task) => tasks.length > 1 && h("h3", { dir: "auto" }, run.tasks[task] ?? t("Plan and summary"));
  return section(
    t("Calls and requests"),
    tasks.map(([task, spans]) => [label(task), h("ol.waterfall", {}, spans.map(row))]),
  );
}
