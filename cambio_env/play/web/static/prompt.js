// The question under the table: its words, its countdown and its buttons.

import { Countdown } from "./countdown.js";
import { button, el, fill } from "./dom.js";

export class PromptBox {
  countdown = new Countdown();
  #line = el("p.line", { role: "status" });
  #notes = el("div.notes", { role: "status" });
  #buttons = el("fieldset.buttons");
  element = el("div.prompt", {}, this.countdown.element, el("div.words", {}, this.#line, this.#notes), this.#buttons);

  say(text, notes = []) {
    this.#line.textContent = text;
    fill(this.#notes, notes);
  }

  /** Put a note before the others, in place of any that was put there in the same way. */
  advise(...notes) {
    this.#notes.querySelector(".advised")?.remove();
    this.#notes.prepend(el("div.advised", {}, ...notes));
  }

  setButtons(buttons) {
    fill(this.#buttons, buttons);
  }

  /** Buttons that are set after this wait for `enable`. */
  withdraw() {
    this.countdown.clear();
    this.say("");
    fill(this.#buttons).disabled = true;
  }

  enable() {
    this.#buttons.disabled = false;
  }
}

export function keyedButton(label, key, onclick, selector) {
  const shortcut = el("kbd", { "aria-hidden": "true" }, key === " " ? "Space" : key.toUpperCase());
  return button([label, shortcut], onclick, selector);
}

export function noteList(notes) {
  return notes.map((note) => el("p.note", {}, note));
}
