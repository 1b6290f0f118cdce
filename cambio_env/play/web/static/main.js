// Shows the screen that the address names.

import { Outage, Refusal, get, patiently } from "./api.js";
import { el, showAlert } from "./dom.js";
import { lobbyScreen } from "./lobby.js";
import { playScreen } from "./play.js";
import { replayScreen } from "./replay.js";
import { replaceScreen } from "./screens.js";
import { answered } from "./settle.js";

const SCREENS = { table: playScreen, replay: replayScreen };

async function build(signal) {
  const [, name, key, query] = location.hash.match(/^#(table|replay)\/(\w+)\??(.*)$/) ?? [];
  const [screen, context] = [SCREENS[name] ?? lobbyScreen, { key, query: new URLSearchParams(query), signal }];
  try {
    return await patiently(async () => screen({ ...context, menu: await get("menu") }));
  } catch (error) {
    const back = el("a.button.primary", { href: "#" }, "Back to the lobby");
    return { tools: [], content: el("div.panel.lost", {}, el("p", {}, error.message), back) };
  }
}

addEventListener("click", (event) => event.target.closest("a[href]") && answered());
addEventListener("hashchange", () => replaceScreen(build));
addEventListener("unhandledrejection", (event) => {
  const { reason } = event;
  if (!(reason instanceof Outage)) showAlert(reason.message);
  if (reason instanceof Refusal || reason instanceof Outage) event.preventDefault(); // it is no fault of the page's
});
replaceScreen(build);
