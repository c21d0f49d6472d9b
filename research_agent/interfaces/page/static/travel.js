// Moving between views. Back returns to the same place in a view, and first closes the side sheet.

const sheet = document.querySelector("dialog");
const places = new Map(); // by history entry: how far it was scrolled, and what had the focus
let entry = null;
let leavingSheet = Promise.resolve();

history.scrollRestoration = "manual";

// Also shows afresh the view that is already open.
export function go(address) {
  if (location.hash === address) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = address;
}

export function focusMark(inside) {
  const focused = document.activeElement;
  if (!inside.contains(focused)) return null;
  if (focused.id) return `#${CSS.escape(focused.id)}`;
  return focused instanceof HTMLAnchorElement && focused.hash ? `a[href="${CSS.escape(focused.getAttribute("href"))}"]` : null;
}

// Call it before a view is replaced. Gives the place to return to, if the new view was open before.
export function changeEntry(main) {
  const left = { top: scrollY, focus: focusMark(main) };
  if (entry) places.set(entry, left);
  entry = history.state?.entry ?? `${Math.random()}`;
  history.replaceState({ entry }, "");
  return places.get(entry) ?? { top: 0, focus: document.activeElement.closest(".filters, .pager") && left.focus };
}

export async function enterSheet() {
  await leavingSheet;
  if (sheet.open) return;
  history.pushState({ entry, isSheet: true }, "");
  sheet.showModal();
}

sheet.addEventListener("close", () => {
  if (!history.state?.isSheet || sheet.open) return;
  leavingSheet = new Promise((resolve) => addEventListener("popstate", () => resolve(), { once: true }));
  history.back();
});
sheet.addEventListener("click", (event) => {
  if (event.target === sheet) sheet.close();
  const link = event.target instanceof Element && event.target.closest("a[href^='#']");
  if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  location.replace(link.href); // in place of the sheet's entry, so that Back needs one step
});
addEventListener("popstate", () => {
  if (history.state?.isSheet) history.replaceState({ entry: history.state.entry }, ""); // Forward has no sheet to show
  sheet.close();
});
