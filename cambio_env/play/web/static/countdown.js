// The bar that runs down during a snap race or a look.

import { el } from "./dom.js";

export class Countdown {
  #bar = el("div.bar");
  #mark = el("div.mark");
  #timeout = null;
  #animation = null;
  element = el("div.countdown", { "aria-hidden": "true" }, this.#bar, this.#mark);

  /** Run the stretch that the server's `timer` gives, and then call `onEnd`. */
  run(timer, onEnd) {
    const left = (ms) => `${100 * (1 - ms / timer.total_ms)}%`;
    const duration = timer.to_ms - timer.from_ms;
    this.clear();
    this.element.classList.add("running");
    this.element.classList.toggle("late", timer.from_ms > 0);
    this.#mark.hidden = timer.to_ms === timer.total_ms;
    this.#mark.style.left = left(timer.to_ms);
    const width = [left(timer.from_ms), left(timer.to_ms)];
    this.#animation = this.#bar.animate({ width }, { duration, fill: "both" });
    this.#timeout = setTimeout(onEnd, duration);
  }

  clear() {
    clearTimeout(this.#timeout);
    this.#animation?.cancel();
    this.element.classList.remove("running");
  }
}
