// Playing at a table. The server says what to draw, what may be clicked, and what to send when time runs out.

import { get, post, put } from "./api.js";
import { Board } from "./board.js";
import { Countdown } from "./countdown.js";
import { button, clearAlert, el, fill, onGameKey, openDialog, showAlert } from "./dom.js";
import { KEY_HELP, steer } from "./keys.js";
import { act, linger, rest } from "./motion.js";
import { Log, comfortFields, noticeList, openRules, paceField, panel, percent } from "./panels.js";
import { keep } from "./prefs.js";
import { endButtons, scoreSheet } from "./sheet.js";

const SETTLE_MS = 350;

export async function playScreen({ key, menu, signal }) {
  const path = `tables/${key}`;
  return new PlayScreen(path, await get(path), menu, signal);
}

class PlayScreen {
  #path;
  #signal;
  #message;
  #board;
  #busy = false;
  #lateMove = null; // clicked while the countdown's own move was on its way
  #gathered = []; // the offers chosen so far, where several can be
  #countdown = new Countdown();
  #log = new Log();
  #line = el("p.line", { role: "status" });
  #advice = el("p.advice", { role: "status" });
  #buttons = el("div.buttons");
  #sheet = el("div");
  #notices = el("div.notices");

  constructor(path, message, menu, signal) {
    [this.#path, this.#signal] = [path, signal];
    this.#board = new Board(message.seats, (offer) => this.#pick(offer));
    const prompt = el("div.prompt", {}, this.#countdown.element, this.#line, this.#advice, this.#buttons);
    const side = el("aside", {}, this.#notices, panel("Scores", this.#sheet), this.#log.element);
    this.content = el("div.game", {}, el("div.stage", {}, this.#board.element, prompt), side);
    this.tools = [
      button("Rules", () => this.#openRules()),
      button("Settings", () => this.#openSettings(menu)),
      el("a.button", { href: "#" }, "New game"),
    ];
    fill(this.#notices, noticeList(message.notices));
    onGameKey(signal, (key, event) => this.#press(key, event.repeat));
    signal.addEventListener("abort", () => this.#countdown.clear());
    this.#show(message);
  }

  #show(message) {
    const { prompt } = message;
    [this.#message, this.#busy, this.#gathered] = [message, false, []];
    Object.assign(this.content.dataset, { prompt: prompt.kind, version: message.version });
    this.#board.draw(message.scene, { mover: ["looking", "call"].includes(prompt.kind) ? 0 : null });
    this.#board.offer(prompt.offers);
    this.#log.set(message.log);
    this.#line.textContent = prompt.text;
    // On a phone the side panel is out of sight, so a warning is also shown here as the round begins.
    fill(this.#advice, prompt.kind === "opening" && message.notices.map((text) => el("span.sentence", {}, text)));
    fill(this.#sheet, scoreSheet(this.#path, message.seats, message.sheet));
    fill(this.#buttons, prompt.kind === "end" ? endButtons(this.#path, message) : this.#moveButtons());
    this.#startCountdown();
  }

  #moveButtons() {
    const keyed = (label, key, onclick, selector) => {
      const shortcut = el("kbd", { "aria-hidden": "true" }, key === " " ? "Space" : key.toUpperCase());
      return button([label, shortcut], onclick, selector);
    };
    const style = (move) => (move === "call" ? "button.primary.grave" : "button.primary");
    const offers = this.#message.prompt.offers.filter((offer) => offer.key);
    const count = this.#gathered.length;
    const confirm = keyed(count > 1 ? `Swap ${count} cards` : "Swap", "s", () => this.#confirm(), "button.primary");
    confirm.disabled = !count;
    return [
      this.#message.prompt.offers.some((offer) => offer.gather) && confirm,
      ...offers.map(({ label, key, move }) => keyed(label, key, () => this.#choose(move), style(move))),
      this.#message.can_hint && keyed("Hint", "h", () => this.#hint(), "button"),
    ];
  }

  #startCountdown() {
    const { timer } = this.#message.prompt;
    this.#countdown.clear();
    if (!timer || this.#busy || this.#signal.aborted || document.querySelector("dialog")) return;
    this.#countdown.run(timer, () => this.#send(timer.move, true));
  }

  #press(key, isRepeat) {
    const offer = this.#message.prompt.offers.find((candidate) => candidate.key === key);
    // A key held down must not answer the next prompt too, and Space must not scroll the table away.
    if (isRepeat && !key.startsWith("Arrow")) return key === " ";
    if (offer) this.#choose(offer.move);
    else if (key === "s") this.#confirm();
    else if (key === "h") this.#hint();
    else return steer(this.#board, key) || key === " ";
    return true;
  }

  #pick(offer) {
    if (!offer.gather) return this.#choose(offer.move);
    const others = this.#gathered.filter((other) => other !== offer);
    this.#gathered = this.#gathered.includes(offer) ? others : [...others, offer];
    this.#board.showChosen(this.#gathered);
    fill(this.#buttons, this.#moveButtons());
  }

  #confirm() {
    const [last, others] = [this.#gathered.at(-1), this.#gathered.slice(0, -1)];
    if (last) this.#choose([...others.map((offer) => offer.gather), last.move].join(", "));
  }

  #choose(move) {
    if (this.#busy) this.#lateMove = move;
    else this.#send(move, false);
  }

  async #send(move, timedOut) {
    [this.#busy, this.#lateMove] = [true, null];
    clearAlert();
    if (!timedOut) this.#withdrawPrompt();
    const { version, prompt } = this.#message;
    const answer = await post(`${this.#path}/moves`, { version, move }).catch((error) => this.#resume(error));
    if (!answer) return;
    const isSameRace = timedOut && !answer.frames.length && prompt.kind === "snap" && answer.prompt.kind === "snap";
    const lateMove = isSameRace && this.#lateMove;
    if (!isSameRace) await this.#actOut(answer.frames, timedOut);
    this.#show(answer);
    if (lateMove) this.#choose(lateMove);
  }

  /** After a refusal, such as when another tab has moved first, show the table as the server has it. */
  async #resume(error) {
    showAlert(error.message);
    this.#withdrawPrompt();
    this.#line.textContent = "Reload the page to go on.";
    this.#show(await get(this.#path));
  }

  #withdrawPrompt() {
    this.#countdown.clear();
    this.#board.offer([]);
    this.content.dataset.prompt = "";
    for (const part of [this.#buttons, this.#advice, this.#line]) fill(part);
  }

  async #actOut(frames, timedOut) {
    this.#withdrawPrompt();
    // A click meant for the prompt that has just run out must not land on the next one.
    if (timedOut && !frames.length) await rest(SETTLE_MS);
    for (const frame of frames) {
      if (this.#signal.aborted) return;
      this.#line.textContent = frame.lines.join(" ");
      this.#log.add(frame.lines);
      await act(this.#board, frame);
      if (frame !== frames.at(-1) || !frame.flights.length || frame.shouts.length) await linger(frame);
    }
  }

  /** Asking stops the clock: nobody could read a hint and still win the race. */
  async #hint() {
    const asked = this.#message;
    if (this.#busy || !asked.can_hint) return;
    this.#countdown.clear();
    const { odds, notices } = await get(`${this.#path}/hint`, { version: asked.version });
    if (this.#busy || asked !== this.#message) return;
    const [best] = odds;
    fill(this.#advice, "Champion: ", el("b", {}, best.label), ` (${percent(best.probability)})`);
    fill(this.#notices, noticeList([...new Set([...asked.notices, ...notices])]));
    this.#board.pointAt(best.place);
  }

  #openRules() {
    this.#countdown.clear();
    openRules(this.#message.rulebook, KEY_HELP, () => this.#startCountdown());
  }

  #openSettings(menu) {
    const comforts = { ...this.#message.comforts };
    this.#countdown.clear();
    openDialog("Settings", el("div.form", {}, comfortFields(comforts, menu.bot_delay_ms), paceField()), async () => {
      keep("comforts", comforts);
      const answer = await put(`${this.#path}/comforts`, comforts);
      await this.#idle();
      this.#show(answer.version === this.#message.version ? answer : await get(this.#path));
    });
  }

  async #idle() {
    while (this.#busy && !this.#signal.aborted) await new Promise(requestAnimationFrame);
  }
}
