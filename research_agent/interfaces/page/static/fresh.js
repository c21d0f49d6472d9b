// A part of a view that follows what the server has.

import { get, pause } from "./api.js";
import { fill, h } from "./dom.js";
import { focusMark } from "./travel.js";

const EVERY_MS = 3000;

export async function keptFresh(path, signal, draw) {
  let shown = await get(path);
  const box = h("div", {}, draw(shown));
  async function keepUp() {
    for (await pause(EVERY_MS); !signal.aborted; await pause(EVERY_MS)) {
      // An open sheet returns the focus to the very element that opened it.
      if (document.hidden || document.querySelector("dialog[open]")) continue;
      const found = await get(path).catch(() => shown);
      if (JSON.stringify(found) === JSON.stringify(shown)) continue;
      const [focus, across] = [focusMark(box), box.querySelector(".scroll")?.scrollLeft];
      shown = found;
      fill(box, draw(shown));
      box.querySelector(".scroll")?.scrollTo(across, 0);
      if (focus) box.querySelector(focus)?.focus({ preventScroll: true });
    }
  }
  keepUp();
  return box;
}
