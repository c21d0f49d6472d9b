// Chooses the view from the address, and the theme.

import { askView } from "./ask.js";
import { batchesView, runsView } from "./browse.js";
import { checkView } from "./check.js";
import { fill, h, problem } from "./dom.js";
import { gridView } from "./grid.js";
import { runView } from "./run.js";
import { statsView } from "./stats.js";
import { changeEntry, go } from "./travel.js";
import { useLanguage } from "./words.js";

const header = document.querySelector("header");
const main = document.querySelector("main");
const VIEWS = { "": askView, check: checkView, runs: runsView, batches: batchesView, stats: statsView };
const ONE = { runs: runView, batches: gridView };
let showing = new AbortController();

async function show() {
  showing.abort();
  showing = new AbortController();
  const { signal } = showing;
  const place = changeEntry(main);
  const [path, query] = location.hash.slice(2).split("?");
  const [name, id] = path.split("/");
  const context = { query: new URLSearchParams(query), signal, reload: show };
  const view = async () =>
    id && ONE[name] ? ONE[name](decodeURIComponent(id), context) : (VIEWS[name] ?? askView)(context);
  useLanguage("en");
  const content = await view().catch((error) => (error.status === 401 ? tokenForm() : problem(error)));
  if (signal.aborted) return;
  fill(main, content);
  document.title = [main.querySelector("h1")?.textContent, "research-agent"].filter(Boolean).join(" · ");
  for (const link of header.querySelector("nav").querySelectorAll("a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  }
  const focus = (place.focus && main.querySelector(place.focus)) || main.querySelector("[autofocus]") || main;
  focus.focus({ preventScroll: true });
  scrollTo(0, place.top);
}

// Every tab shares this storage. A cookie would also go to whatever listens on the machine's other ports.
function keepToken(token) {
  localStorage.token = token.trim().replace(/[^!-~]/g, "?");
}

function tokenForm() {
  const field = h("input", { type: "password", required: "", autofocus: "", autocomplete: "current-password" });
  const submit = (event) => {
    event.preventDefault();
    keepToken(field.value);
    show();
  };
  const wrong = localStorage.token && problem({ message: "That token is not the server's." });
  const hint = h("p.faint", {}, "Open the link that research-agent serve printed, or enter the token here.");
  const form = h(
    "form.filters",
    { onsubmit: submit },
    h("label", {}, "Token", field),
    h("button.primary", {}, "Enter"),
  );
  return [h("h1", {}, "This server needs its token"), hint, form, wrong];
}

function setTheme(theme) {
  if (theme) document.documentElement.dataset.theme = localStorage.theme = theme;
}

const linked = new URLSearchParams(location.search).get("token");
if (linked) {
  keepToken(linked);
  history.replaceState(null, "", location.pathname + location.hash);
}
setTheme(localStorage.theme);
document.querySelector("#theme").addEventListener("click", () => {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  setTheme((localStorage.theme ?? preferred) === "dark" ? "light" : "dark");
});
for (const link of header.querySelectorAll("a")) {
  link.addEventListener("click", () => link.hash === location.hash && go(link.hash));
}
addEventListener("hashchange", show);
// A browser would leave the page for a file that is dropped where nothing takes it.
for (const type of /** @type {const} */ (["dragover", "drop"])) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
show();
