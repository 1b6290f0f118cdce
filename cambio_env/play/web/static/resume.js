// The way back to games that were left unfinished. Only the browser that played a game knows its key.

import { get } from "./api.js";
import { el } from "./dom.js";
import { panel } from "./panels.js";
import { keep, recall } from "./prefs.js";

const GONE = 404;

/** There is no limit, which could push a game off: the lobby clears the list, and the server has its own. */
export function rememberTable(key) {
  keep("tables", [key, ...recall("tables", []).filter((other) => other !== key)]);
}

/** The latest first, or null if there are none. Those that are over or gone are forgotten. */
export async function resumePanel() {
  const keys = recall("tables", []);
  const titles = await Promise.all(keys.map(titleOf));
  keep("tables", recall("tables", []).filter((key) => titles[keys.indexOf(key)] !== null));
  const rows = keys.flatMap((key, index) => (titles[index] === null ? [] : row(key, titles[index])));
  return rows.length ? panel("Unfinished games", el("ul.unfinished", {}, rows)) : null;
}

async function titleOf(key) {
  try {
    return (await get(`tables/${key}/standing`)).unfinished;
  } catch (error) {
    if (error.status === GONE) return null;
    throw error;
  }
}

function row(key, title) {
  return el("li", {}, el("span", {}, title), el("a.button.primary", { href: `#table/${key}` }, "Back to game"));
}
