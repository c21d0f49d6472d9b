// The page's labels in the language of the run that is shown. Any language but these two gets English.

import { PLAIN } from "./plain.js"; // the server writes it, from the table that the terminal uses
import { TRANSLATIONS } from "./translations.js";

const LANGUAGES = ["zh", "ja"];
let column = -1;

export function useLanguage(language) {
  column = LANGUAGES.indexOf(language);
  for (const part of document.querySelectorAll("main, dialog")) {
    part.setAttribute("lang", column < 0 ? "en" : language);
  }
}

export const words = (name) => (Object.hasOwn(PLAIN, name) ? PLAIN[name] : name.replaceAll("_", " "));
export const filled = (text, values) => text.replace(/\{(\w+)\}/g, (_, name) => values[name]);
export const t = (text, values = {}) =>
  filled((Object.hasOwn(TRANSLATIONS, text) && TRANSLATIONS[text][column]) || text, values);
