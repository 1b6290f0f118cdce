// The way back to games that were left before their end was seen. Only the browser that played a game knows its key.

import { get, patiently, post, remove } from "./api.js";
import { button, el, openDialog } from "./dom.js";
import { panel } from "./panels.js";
import { keep, recall } from "./prefs.js";
import { answered } from "./settle.js";

const GONE = 404;

const gamesBut = (key) => recall("games", []).filter((game) => game.key !== key);
const forget = (key) => keep("games", gamesBut(key));

/** There is no limit, which could push a game off: the lobby clears the list, and the server has its own. */
export function rememberTable(key) {
  keep("games", [{ key, openedAt: Date.now() }, ...gamesBut(key)]);
}

/** Take a game that has ended off the list, once its screen is in sight. */
export function noteEndSeen(key, signal) {
  if (signal.aborted) return;
  if (document.hidden) document.addEventListener("visibilitychange", () => noteEndSeen(key, signal), { once: true });
  else patiently(() => post(`tables/${key}/seen`));
}

/** The latest first, or null if there are none. */
export async function resumePanel() {
  const rows = (await Promise.all(recall("games", []).map(rowOrForget))).filter(Boolean);
  return rows.length ? panel("Unfinished games", el("ul.unfinished", {}, rows)) : null;
}

async function rowOrForget(game) {
  const standing = await standingOf(game.key);
  return standing ? row(game, standing) : forget(game.key);
}

async function standingOf(key) {
  try {
    return (await get(`tables/${key}/standing`)).unfinished;
  } catch (error) {
    if (error.status === GONE) return null;
    throw error;
  }
}

function row({ key, openedAt }, { title, progress, is_begun: isBegun, is_over: isOver }) {
  const opened = new Date(openedAt).toLocaleTimeString([], { weekday: "short" });
  const words = el("div", {}, el("p", {}, title), el("p.quiet", {}, `${progress} Opened ${opened}.`));
  const back = el("a.button.primary", { href: `#table/${key}` }, isOver ? "See the result" : "Back to game");
  const drop = async () => {
    await remove(`tables/${key}`);
    forget(key);
    actions.replaceChildren(el("span.quiet", { role: "status" }, "Dropped")); // so that no row moves under a finger
  };
  const dropButton = button("Drop", () => (isBegun ? confirmDrop(`${title}. ${progress}`, drop) : drop()));
  const actions = el("div.actions", {}, back, dropButton);
  return el("li", {}, words, actions);
}

function confirmDrop(words, drop) {
  const confirm = () => {
    answered();
    dialog.close();
    return drop();
  };
  answered();
  const content = el("div.form", {}, el("p", {}, words), button("Drop it", confirm, "button.primary.grave.start"));
  const dialog = openDialog("Drop this game for good?", content);
}
