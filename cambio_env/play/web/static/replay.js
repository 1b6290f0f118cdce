// Stepping through a record, or letting it run.

import { get } from "./api.js";
import { Board } from "./board.js";
import { button, checkbox, el, field, fill, select } from "./dom.js";
import { onGameKey } from "./keys.js";
import { act, linger, rest } from "./motion.js";
import { Log, noticeList, oddsList, openRules, paceField, panel } from "./panels.js";

const READING_MS = 350;
const KEY_HELP = [
  ["← →", "A step back or forward"],
  ["Home, End", "The deal, the end"],
  ["Space", "Play or pause"],
];

export async function replayScreen({ key, query, menu, signal }) {
  const path = `replays/${key}`;
  const screen = new ReplayScreen(path, await get(path), query, menu, signal);
  await screen.start(Number(query.get("step")), query.has("play"));
  return screen;
}

class ReplayScreen {
  #path;
  #summary;
  #signal;
  #view; // the seat and the judge, as the server takes them: "" is all cards up, and each mover's own policy
  #step = 0;
  #journey = 0; // counts requests, so that only the latest is drawn
  #playing = false;
  #skipsPasses = true;
  #board = null;
  #seating = "";
  #log = new Log();
  #line = el("p.line", { role: "status" });
  #counter = el("span.counter");
  #odds = el("div");
  #slider = el("input", { type: "range", min: 0, "aria-label": "Step" });
  #playButton = button("Play", () => this.#toggle(), "button.primary.toggle");
  #stage = el("div.stage", {}, el("div.board"));

  constructor(path, summary, query, menu, signal) {
    [this.#path, this.#summary, this.#signal] = [path, summary, signal];
    const judge = query.get("judge") ?? (summary.knows_players ? "" : menu.judge);
    this.#view = { seat: query.get("seat") ?? "", judge };
    Object.assign(this.#slider, { max: this.#last, oninput: () => this.#jump(this.#slider.valueAsNumber) });
    const scrubber = el("div.scrubber", {}, this.#slider, this.#counter);
    this.#stage.append(el("div.prompt", {}, this.#line, scrubber, this.#transport()));
    const side = [noticeList(summary.notices), this.#viewPanel(menu), panel("Probabilities", this.#odds)];
    this.content = el("div.game.replay", {}, this.#stage, el("aside", {}, ...side, this.#log.element));
    this.tools = [
      button("Rules", () => openRules(summary.rulebook, KEY_HELP)),
      el("a.button", { href: `/api/${path}/record` }, "Download"),
      el("a.button", { href: "#" }, "New game"),
    ];
    onGameKey(signal, (key) => this.#press(key));
  }

  async start(step, plays) {
    await this.#go(step);
    if (plays) this.#toggle();
  }

  get #last() {
    return this.#summary.snap_passes.length;
  }

  #transport() {
    const control = (label, key, text) =>
      el("button", { type: "button", title: label, "aria-label": label, onclick: () => this.#press(key) }, text);
    const [back, forward] = [control("Step back", "ArrowLeft", "‹"), control("Step forward", "ArrowRight", "›")];
    const [first, last] = [control("To the deal", "Home", "«"), control("To the end", "End", "»")];
    return el("div.buttons.transport", {}, first, back, this.#playButton, forward, last);
  }

  #viewPanel(menu) {
    const { seats, knows_players: knowsPlayers } = this.#summary;
    const sights = [["", "All face up"], ...seats.map(({ name }, seat) => [String(seat), `Known to ${name}`])];
    const judges = menu.players.map(({ key, title }) => [key, title]);
    if (knowsPlayers) judges.unshift(["", "The mover"]);
    const chooser = (name, options) =>
      select(options, this.#view[name], (value) => {
        this.#view[name] = value;
        this.#jump(this.#step);
      });
    const skip = checkbox("Skip passes in snap windows", true, (on) => (this.#skipsPasses = on));
    const fields = [field("Cards", chooser("seat", sights)), field("Policy", chooser("judge", judges)), paceField()];
    return panel("View", el("div.form.compact", {}, fields, skip));
  }

  #press(key) {
    const steps = { ArrowLeft: this.#neighbour(-1), ArrowRight: this.#neighbour(1), Home: 0, End: this.#last };
    if (key === " ") this.#toggle();
    else if (key in steps) this.#jump(steps[key], key === "ArrowRight");
    else return false;
    return true;
  }

  #neighbour(direction) {
    let step = this.#step + direction;
    while (this.#skipsPasses && this.#summary.snap_passes[step]) step += direction;
    return Math.min(Math.max(step, 0), this.#last);
  }

  #jump(step, actsOut = false) {
    this.#setPlaying(false);
    this.#go(step, actsOut);
  }

  #setPlaying(playing) {
    this.#playing = playing;
    this.#playButton.textContent = playing ? "Pause" : "Play";
  }

  async #toggle() {
    const run = this.#playing ? false : Symbol("this run");
    this.#setPlaying(run);
    if (run && this.#step === this.#last) await this.#go(0);
    while (run && this.#playing === run && !this.#signal.aborted) {
      await rest(READING_MS);
      if (this.#playing !== run) return;
      await linger(await this.#go(this.#neighbour(1), true));
      if (this.#step === this.#last) this.#setPlaying(false);
    }
  }

  async #go(step, actsOut = false) {
    const [since, journey] = [actsOut ? this.#step : null, ++this.#journey];
    this.#step = step;
    const frame = await get(`${this.#path}/steps/${step}`, { since, ...this.#view });
    const isLatest = () => journey === this.#journey && !this.#signal.aborted;
    if (!isLatest()) return frame;
    this.#seatBoard(frame.seats).pointAt(null);
    this.#log.set(frame.log);
    await act(this.#board, frame, isLatest);
    if (isLatest()) this.#show(frame);
    return frame;
  }

  /** The seat whose knowledge is shown sits at the bottom. */
  #seatBoard(seats) {
    if (this.#seating !== JSON.stringify(seats)) {
      this.#seating = JSON.stringify(seats);
      this.#board = new Board(seats, null);
      this.#stage.firstChild.replaceWith(this.#board.element);
    }
    return this.#board;
  }

  #show({ text, next, verdict, scene, marks, shouts }) {
    this.#board.draw(scene, { marks, shouts, mover: next?.mover });
    this.#board.pointAt(next?.place ?? null);
    this.#line.textContent = text;
    this.#slider.value = this.content.dataset.step = this.#step;
    this.#counter.textContent = `${this.#step} / ${this.#last}`;
    const by = verdict.by && el("p.quiet", {}, `${verdict.by}, from what the mover knows`);
    fill(this.#odds, by, oddsList(verdict.odds, next?.move ?? null), noticeList(verdict.notices));
    const query = new URLSearchParams({ step: this.#step, ...this.#view });
    history.replaceState(null, "", `${location.hash.split("?")[0]}?${query}`);
  }
}
