// The question under the table: its words, its countdown and its buttons.

import { Countdown } from "./countdown.js";
import { button, el, fill } from "./dom.js";

export class PromptBox {
  countdown = new Countdown();
  #line = el("p.line", { role: "status" });
  #notes = el("div.notes", { role: "status" });
  #words = el("div.words", {}, this.#line, this.#notes);
  #reminder = el("p.reminder", { role: "status" });
  #buttons = el("fieldset.buttons");
  element = el("div.prompt", {}, this.countdown.element, this.#reminder, this.#words, this.#buttons);

  say(text, notes = []) {
    fill(this.#line, text);
    fill(this.#notes, notes);
    this.element.classList.remove("reading");
  }

  /** For words that must be read. Their buttons leave the row of the answers, so no second tap can land on them. */
  present(text, notes) {
    this.say(text, notes);
    this.element.classList.add("reading");
  }

  /** A line that stays up from one question to the next, or null for none. */
  remind(text) {
    if (this.#reminder.textContent !== (text ?? "")) this.#reminder.textContent = text; // or it is read out again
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

/** For a recommended move that is not likely to do what its label says. */
export function caveatOf({ caveat }) {
  return caveat ? el("p.caveat", {}, caveat) : null;
}

export function noteList(notes) {
  return notes.map((note) => el("p.note", {}, note));
}
