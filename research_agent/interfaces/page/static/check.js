// The form that starts the check of a document.

import { get, postFile } from "./api.js";
import { remembered, starting } from "./ask.js";
import { fill, h, problem } from "./dom.js";
import { filePicker, megabytes } from "./uploads.js";

const SUFFIXES = ".md,.markdown,.txt,.html,.htm,.docx,.pdf";
const BYTE_ORDER_MARK = "\ufeff"; // so that its encoding need not be guessed

export async function checkView({ signal }) {
  const [{ docs }, { files, max_bytes }] = await Promise.all([get("/defaults"), get("/uploads")]);
  const label = "Paste a text that cites its sources";
  const field = h("textarea.pasted", {
    rows: 10,
    dir: "auto",
    required: "",
    autofocus: "",
    placeholder: label,
    "aria-label": label,
  });
  const [button, note] = [h("button.primary", {}, "Check"), h("div", { "aria-live": "polite" })];
  const usual = h("option", { value: "false" }, docs ? "the server's folders" : "nothing");
  const against = h("select", {}, usual, h("option", { value: "true" }, "my files"));
  const send = (name, content) => postFile(`/checks?${new URLSearchParams({ name, uploads: against.value })}`, content);

  // Text that is copied from a page or a chat has its links only in the clipboard's HTML.
  let [pasted, markup] = ["", ""];
  field.addEventListener("paste", ({ clipboardData }) => {
    const isWhole = field.selectionEnd - field.selectionStart === field.value.length;
    pasted =
      isWhole && /<a\s[^>]*href/i.test(clipboardData.getData("text/html")) ? clipboardData.getData("text/html") : "";
  });
  field.addEventListener("input", () => {
    if (pasted) fill(note, h("p.faint", {}, "The links of the pasted text are kept, unless you change it here."));
    else if (markup) fill(note, h("p.notice", {}, "The text was changed, so only the addresses written in it count."));
    [pasted, markup] = ["", pasted];
  });
  async function sendText() {
    const started = await send(
      markup ? "the text.html" : "the text",
      new Blob([BYTE_ORDER_MARK, markup || field.value]),
    );
    sessionStorage.removeItem("document");
    return started;
  }

  function take([file, other]) {
    if (other) fill(note, problem({ message: "Bring one document at a time." }));
    else if (file?.size > max_bytes)
      fill(note, problem({ message: `${file.name} is larger than ${megabytes(max_bytes)}. Split it.` }));
    else if (file) starting(button, note, () => send(file.name, file))();
  }
  const picker = filePicker("Choose a file", { accept: SUFFIXES }, signal, take);
  return [
    h(
      "div.hero",
      {},
      h("h1", {}, "Do its sources say so?"),
      h("p.faint", {}, "Each statement is compared with the source that it cites."),
    ),
    h(
      "form",
      { onsubmit: starting(button, note, sendText) },
      remembered(field, "document"),
      h(
        "div.options",
        {},
        button,
        h("span", {}, picker, ` or drop one here: Markdown, text, HTML, docx or PDF, of up to ${megabytes(max_bytes)}`),
        files.length > 0 && h("label", {}, "Check uncited statements against", against),
      ),
    ),
    note,
  ];
}
