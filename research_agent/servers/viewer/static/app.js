// Chooses the view from the address, and the theme.

import { askView } from "./ask.js";
import { batchesView, runsView, statsView } from "./browse.js";
import { go, h, present, problem } from "./dom.js";
import { runView } from "./run.js";

const main = document.querySelector("main");
const VIEWS = { "": askView, runs: runsView, batches: batchesView, stats: statsView };
let showing = new AbortController();

async function show() {
  showing.abort();
  const { signal } = (showing = new AbortController());
  const [path, query] = location.hash.slice(2).split("?");
  const [name, id] = path.split("/");
  const view = async () =>
    id ? runView(decodeURIComponent(id), signal, show) : (VIEWS[name] ?? askView)(new URLSearchParams(query));
  const content = await view().catch((error) => (error.status === 401 ? tokenForm() : problem(error)));
  if (signal.aborted) return;
  const focused = main.contains(document.activeElement) && document.activeElement.closest(".filters, .pager");
  const again = focused && document.activeElement.id;
  main.replaceChildren(...present([content]));
  document.title = [main.querySelector("h1")?.textContent, "research-agent"].filter(Boolean).join(" · ");
  for (const link of document.querySelectorAll("nav[aria-label=Main] a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  }
  (document.getElementById(again) ?? main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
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
document.querySelector("dialog").addEventListener("click", ({ target, currentTarget }) => {
  if (target === currentTarget) target.close();
});
for (const link of document.querySelectorAll("header a")) {
  link.addEventListener("click", () => link.hash === location.hash && go(link.hash));
}
addEventListener("hashchange", () => {
  document.querySelector("dialog").close();
  scrollTo(0, 0);
  show();
});
show();
