// Shows the screen that the address names.

import { Refusal, get } from "./api.js";
import { clearAlert, el, fill, showAlert } from "./dom.js";
import { lobbyScreen } from "./lobby.js";
import { playScreen } from "./play.js";
import { replayScreen } from "./replay.js";
import { answered } from "./settle.js";

const SCREENS = { table: playScreen, replay: replayScreen };

let leaving = new AbortController();

async function route() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [, name, key, query] = location.hash.match(/^#(table|replay)\/(\w+)\??(.*)$/) ?? [];
  clearAlert();
  document.querySelector("dialog")?.close();
  const context = { key, query: new URLSearchParams(query), signal };
  const { tools, content } = await build(SCREENS[name] ?? lobbyScreen, context);
  if (signal.aborted) return;
  fill(document.getElementById("tools"), tools);
  fill(document.getElementById("screen"), content);
  scrollTo(0, 0);
}

async function build(screen, context) {
  try {
    return await screen({ ...context, menu: await get("menu") });
  } catch (error) {
    const back = el("a.button.primary", { href: "#" }, "Back to the lobby");
    return { tools: [], content: el("div.panel.lost", {}, el("p.sentence", {}, error.message), back) };
  }
}

addEventListener("click", (event) => event.target.closest("a[href]") && answered());
addEventListener("hashchange", route);
addEventListener("unhandledrejection", (event) => {
  showAlert(event.reason.message);
  if (event.reason instanceof Refusal) event.preventDefault(); // it is no fault of the page's
});
route();
