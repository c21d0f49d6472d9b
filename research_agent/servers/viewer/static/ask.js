// The form that starts a run.

import { get, post } from "./api.js";
import { runsTable } from "./browse.js";
import { go, h, problem, runAddress, section } from "./dom.js";

export function askForm(follows) {
  const label = follows ? "Ask a follow-up" : "Ask a question, in any language";
  const field = h("textarea", {
    rows: follows ? 1 : 3,
    required: "",
    dir: "auto",
    placeholder: label,
    "aria-label": label,
  });
  const button = h("button.primary", {}, "Ask");
  const note = h("div", { "aria-live": "polite" });
  field.autofocus = !follows;
  field.addEventListener("keydown", (event) => {
    // Enter also picks a word in an input method, which Safari reports only by this code.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    if (!button.disabled) form.requestSubmit();
  });
  async function submit(event) {
    event.preventDefault();
    button.disabled = true;
    note.replaceChildren(h("p.faint", {}, "Starting. The first question may have to load or download the model."));
    try {
      const { run_id } = await post("/runs", { question: field.value, follows });
      if (form.isConnected) go(runAddress(run_id));
    } catch (error) {
      note.replaceChildren(problem(error));
      button.disabled = false;
    }
  }
  const form = h("form.ask", { onsubmit: submit }, field, button);
  return [form, note];
}

export async function askView() {
  const { runs } = await get("/runs?limit=6");
  return [
    h(
      "div.hero",
      {},
      h("h1", {}, "What do you want to know?"),
      h("p.faint", {}, "Every claim quotes a page that was really read."),
    ),
    askForm(),
    runs.length > 0 && section("Recent runs", runsTable(runs)),
  ];
}
