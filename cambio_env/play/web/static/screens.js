// Going from screen to screen. The one that is being left takes no input, however slow the server is.

import { clearAlert, fill } from "./dom.js";
import { answered } from "./settle.js";

const main = document.getElementById("screen");

let stay = new AbortController(); // lasts until the address changes

/** Go to the table or replay that is being `created`. The address names it, so a reload resumes it. */
export async function enter(screen, created, query = {}) {
  const [{ signal }, rest] = [stay, String(new URLSearchParams(query))];
  answered();
  main.inert = true;
  try {
    const { key } = await created;
    if (!signal.aborted) location.hash = `${screen}/${key}${rest && "?"}${rest}`;
  } catch (error) {
    if (!signal.aborted) main.inert = false;
    throw error;
  }
}

/** Put up what `build` makes. It gets a signal that is aborted when its screen is left. */
export async function replaceScreen(build) {
  stay.abort();
  stay = new AbortController();
  const { signal } = stay;
  main.inert = true;
  clearAlert();
  document.querySelector("dialog")?.close();
  const { tools, content } = await build(signal);
  if (signal.aborted) return;
  fill(document.getElementById("tools"), tools);
  fill(main, content).inert = false;
  scrollTo(0, 0);
}
