// A run that is going: each step as it happens, and Cancel.

import { get, pause, post, runPath } from "./api.js";
import { fill, h, problem } from "./dom.js";
import { t } from "./words.js";

const POLL_MS = 400;

export function live(run, { signal, reload }) {
  const steps = h("ol.steps", { role: "log", lang: "en" });
  const [note, trouble] = [h("div"), h("div")];
  const step = ({ depth, elapsed, text }) =>
    h(`li.depth-${depth}`, {}, h("span.number.faint", {}, `${elapsed.toFixed(1)} s`), h("span", {}, text));

  // The newest step stays in view, unless the reader has scrolled back to an earlier one.
  function add(found) {
    const isFollowing = !steps.lastChild || steps.lastChild.getBoundingClientRect().top < innerHeight;
    steps.append(...found.map(step));
    if (isFollowing && found.length) steps.lastChild.scrollIntoView({ block: "nearest" });
  }
  async function follow() {
    for (; !signal.aborted; await pause(POLL_MS)) {
      try {
        const found = await get(`${runPath(run.name)}/steps?offset=${steps.children.length}`);
        if (found.ended) return;
        fill(trouble);
        add(found.steps);
      } catch (error) {
        if (error.status < 500) return;
        fill(trouble, problem({ message: `${error.message} ${t("Trying again…")}` }));
      }
    }
  }
  follow().then(() => {
    if (signal.aborted) return;
    scrollTo(0, 0);
    reload();
  });
  const cancel = () => post(`${runPath(run.run_id)}/cancel`).catch((error) => fill(note, problem(error)));
  const heading = h(
    "div.heading",
    {},
    h("h2.busy", {}, run.is_check ? t("Checking") : t("Researching")),
    h("button", { onclick: cancel }, t("Cancel")),
  );
  return h("section.card", {}, h("div.pinned", {}, heading, note, trouble), steps);
}
