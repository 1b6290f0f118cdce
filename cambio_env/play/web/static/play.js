// Playing at a table. The server says what to draw, what may be clicked, and what to send when time runs out.

import { Refusal, get, patiently, post, put } from "./api.js";
import { Board } from "./board.js";
import { button, clearAlert, el, fill, openDialog, showAlert } from "./dom.js";
import { KEY_HELP, keyedForOpening, onGameKey, steer } from "./keys.js";
import { act, linger } from "./motion.js";
import { Log, comfortFields, noticeList, openRules, paceField, panel } from "./panels.js";
import { keep, recall } from "./prefs.js";
import { PromptBox, caveatOf, keyedButton, noteList } from "./prompt.js";
import { noteEndSeen, rememberTable } from "./resume.js";
import { answered, lapsed, whenSettled } from "./settle.js";
import { endButtons, scoreSheet } from "./sheet.js";

const NO_CLOCK = "No clock this first time. After it, you race the bots.";
const NO_RACE = "There is no clock, and you always go first.";
const GOT_IT = "g";
const TO_READ = ["looking", "over", "end"];
// Each button has a spot of its own, so that a second tap on a pass finds nothing there but another pass.
const SPOTS = {
  draw: "first",
  swap: "first",
  take: "second",
  discard: "second",
  pass: "middle",
  ready: "middle",
  call: "last.grave",
  "next round": "wide",
};

export async function playScreen({ key, menu, signal }) {
  const message = await get(`tables/${key}`);
  rememberTable(key);
  return new PlayScreen(key, message, menu, signal);
}

class PlayScreen {
  #key;
  #path;
  #signal;
  #message;
  #board;
  #busy = false; // from an answer until the next question can be answered
  #unhurried = false; // whether this question's clock has been stopped for good
  #isTeaching = false; // whether a lesson is up in place of the question
  #lateMove = null; // clicked while the countdown's own move was on its way
  #gathered = []; // the offers chosen so far, where several can be
  #warned = [];
  #prompt = new PromptBox();
  #log = new Log();
  #sheet = el("div");
  #notices = el("div.notices");

  constructor(key, message, menu, signal) {
    [this.#key, this.#path, this.#signal] = [key, `tables/${key}`, signal];
    this.#board = new Board(message.seats, (offer) => this.#pick(offer));
    const side = el("aside", {}, this.#notices, panel("Scores", this.#sheet), this.#log.element);
    this.content = el("div.game", {}, el("div.stage", {}, this.#board.element, this.#prompt.element), side);
    this.tools = [
      button("Rules", () => this.#openRules()),
      button("Settings", () => this.#openSettings(menu)),
      el("a.button", { href: "#" }, "New game"),
    ];
    this.#warn(message.notices);
    onGameKey(signal, (pressed, isRepeat) => this.#press(pressed, isRepeat));
    signal.addEventListener("abort", () => this.#prompt.countdown.clear());
    this.#show(message);
  }

  #show(message) {
    const { prompt } = message;
    if (prompt.kind === "opening") prompt.offers = prompt.offers.map(keyedForOpening);
    const isNew = prompt.lesson !== null && !recall(`taught.${prompt.kind}`, false);
    [this.#message, this.#gathered, this.#unhurried, this.#isTeaching] = [message, [], isNew, isNew];
    this.content.dataset.version = message.version;
    fill(this.#sheet, scoreSheet(this.#key, message.seats, message.sheet));
    this.#pose();
  }

  #pose() {
    const message = this.#message;
    this.#withdrawPrompt();
    this.#draw();
    this.#word();
    whenSettled(() => this.#message === message && this.#ask());
  }

  #word() {
    const { kind, text, notes, lesson, timer } = this.#message.prompt;
    // On a phone the side panel is out of sight, so a warning is also shown here as the round begins.
    const notices = noticeList(kind === "opening" ? this.#message.notices : []);
    if (this.#isTeaching) this.#prompt.present(el("span.lesson", {}, lesson), noteList([timer ? NO_CLOCK : NO_RACE]));
    else if (TO_READ.includes(kind)) this.#prompt.present(text, noteList(notes));
    else this.#prompt.say(text, [...notices, ...noteList(notes)]);
  }

  #endLesson() {
    if (this.#busy) return;
    keep(`taught.${this.#message.prompt.kind}`, true);
    this.#isTeaching = false;
    answered();
    this.#pose();
  }

  #draw() {
    const { scene, prompt, log, reminder } = this.#message;
    this.#prompt.remind(reminder);
    this.#board.draw(scene, { mover: ["looking", "call"].includes(prompt.kind) ? 0 : null });
    this.#log.set(log);
    this.#prompt.setButtons([...this.#moveButtons(), ...endButtons(this.#key, this.#message)]);
  }

  /** Nothing lights up, and no clock runs, until an answer would be taken. */
  #ask() {
    const { kind, offers, is_final: isFinal } = this.#message.prompt;
    this.#busy = false;
    this.content.dataset.prompt = this.#isTeaching ? "lesson" : kind;
    this.#board.offer(this.#isTeaching ? [] : offers);
    this.#prompt.enable();
    this.#startCountdown();
    if (isFinal) noteEndSeen(this.#key, this.#signal);
  }

  #moveButtons() {
    const { prompt, can_hint: canHint } = this.#message;
    const style = (move) => `button.primary.${SPOTS[move]}`;
    if (this.#isTeaching) return [keyedButton("Got it", GOT_IT, () => this.#endLesson(), style("ready"))];
    const offers = prompt.offers.filter((offer) => offer.key);
    const count = this.#gathered.length;
    const swap = keyedButton(count > 1 ? `Swap ${count} cards` : "Swap", "s", () => this.#confirm(), style("swap"));
    swap.disabled = !count;
    const hint = keyedButton("Hint", "h", () => this.#hint(), "button.fourth");
    hint.addEventListener("click", () => hint.blur()); // so that Space then passes, however the focus got here
    return [
      prompt.offers.some((offer) => offer.gather) && swap,
      ...offers.map(({ label, key, move }) => keyedButton(label, key, () => this.#choose(move), style(move))),
      canHint && hint,
    ];
  }

  #startCountdown() {
    const { timer } = this.#message.prompt;
    this.#prompt.countdown.clear();
    if (!timer || this.#busy || this.#unhurried || this.#signal.aborted || document.querySelector("dialog")) return;
    this.#prompt.countdown.run(timer, () => this.#lapse(timer.move));
  }

  #press(key, isRepeat) {
    const offer = this.#message.prompt.offers.find((candidate) => candidate.key === key);
    // A key held down must not answer the next prompt too, and Space must not scroll the table away.
    if (isRepeat && !key.startsWith("Arrow")) return key === " ";
    if (this.#isTeaching && key === GOT_IT) this.#endLesson();
    else if (this.#isTeaching) return key === " ";
    else if (offer) this.#choose(offer.move);
    else if (key === "s") this.#confirm();
    else if (key === "h") this.#hint();
    else return steer(this.#board, key) || key === " ";
    return true;
  }

  #pick(offer) {
    if (!offer.gather) return this.#choose(offer.move);
    answered();
    const others = this.#gathered.filter((other) => other !== offer);
    this.#gathered = this.#gathered.includes(offer) ? others : [...others, offer];
    this.#board.showChosen(this.#gathered);
    this.#prompt.setButtons(this.#moveButtons());
  }

  #confirm() {
    const [last, others] = [this.#gathered.at(-1), this.#gathered.slice(0, -1)];
    if (last) this.#choose([...others.map((offer) => offer.gather), last.move].join(", "));
  }

  async #choose(move) {
    if (this.#busy) {
      this.#lateMove = move;
      return;
    }
    answered();
    clearAlert();
    this.#withdrawPrompt();
    await this.#actOut(await this.#send(move));
  }

  /** The question stays up meanwhile, since a race may have a second stretch. */
  async #lapse(move) {
    [this.#busy, this.#lateMove] = [true, null];
    const answer = await this.#send(move);
    if (answer.isResumed || answer.frames.length || !answer.prompt.timer?.from_ms) {
      lapsed();
      return this.#actOut(answer);
    }
    [this.#message, this.#busy] = [answer, false];
    this.content.dataset.version = answer.version;
    return this.#lateMove ? this.#choose(this.#lateMove) : this.#startCountdown();
  }

  /** After an outage or a refusal, such as when another tab has moved first, the answer is the table as it is. */
  async #send(move) {
    try {
      return await post(`${this.#path}/moves`, { version: this.#message.version, move });
    } catch (error) {
      if (error instanceof Refusal) showAlert(error.message);
      this.#withdrawPrompt();
      this.#prompt.say("Waiting for the server…");
      return { ...(await this.#fetch()), isResumed: true };
    }
  }

  async #fetch() {
    try {
      return await patiently(() => get(this.#path));
    } catch (error) {
      this.#withdrawPrompt();
      this.#prompt.say("The game cannot go on.");
      throw error;
    }
  }

  #withdrawPrompt() {
    this.#busy = true;
    this.content.dataset.prompt = "";
    this.#board.offer([]);
    this.#prompt.withdraw();
  }

  async #actOut(message) {
    this.#withdrawPrompt();
    for (const frame of message.frames) {
      if (this.#signal.aborted) return;
      this.#prompt.say(frame.lines.join(" "));
      this.#prompt.remind(frame.reminder);
      this.#log.add(frame.lines);
      await act(this.#board, frame);
      if (frame !== message.frames.at(-1) || !frame.flights.length || frame.shouts.length) await linger(frame);
    }
    this.#show(message);
  }

  /** Asking stops the clock: nobody could read a hint and still win the race. */
  async #hint() {
    const { version, can_hint: canHint } = this.#message;
    if (this.#busy || !canHint) return;
    this.#unhurried = true;
    this.#prompt.countdown.clear();
    const hint = await get(`${this.#path}/hint`, { version });
    if (this.#busy || version !== this.#message.version) return;
    const advice = el("p.advice", {}, "Champion: ", el("b", {}, hint.label));
    const unread = hint.notices.filter((notice) => !this.#warned.includes(notice));
    this.#prompt.advise(advice, caveatOf(hint), noticeList(unread));
    this.#warn(unread);
    this.#board.pointAt(hint.places);
  }

  #warn(notices) {
    this.#warned.push(...notices);
    fill(this.#notices, noticeList(this.#warned));
  }

  #openRules() {
    this.#prompt.countdown.clear();
    openRules(this.#message.rulebook, KEY_HELP, () => this.#startCountdown());
  }

  #openSettings(menu) {
    const comforts = { ...this.#message.comforts };
    this.#prompt.countdown.clear();
    openDialog("Settings", el("div.form", {}, comfortFields(comforts, menu.bot_delay_ms), paceField()), async () => {
      keep("comforts", comforts);
      let answer = await patiently(() => put(`${this.#path}/comforts`, comforts));
      await this.#idle();
      if (answer.version < this.#message.version) answer = await this.#fetch();
      if (!this.#busy && answer.version >= this.#message.version) this.#refresh(answer);
    });
  }

  /** While the question is the same, its hint, its ticks and its stopped clock all stay. */
  #refresh(message) {
    if (message.version !== this.#message.version) return this.#show(message);
    this.#message = message;
    this.#draw();
    this.#startCountdown();
  }

  async #idle() {
    while (this.#busy && !this.#signal.aborted) await new Promise(requestAnimationFrame);
  }
}
