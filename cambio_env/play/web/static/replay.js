// Stepping through a record, or letting it run.

import { Outage, download, get, whenConnected } from "./api.js";
import { Board } from "./board.js";
import { button, checkbox, el, field, fill, select } from "./dom.js";
import { onGameKey } from "./keys.js";
import { act, linger, rest } from "./motion.js";
import { Log, noticeList, oddsList, openRules, paceField, panel } from "./panels.js";
import { noteList } from "./prompt.js";
import { Review } from "./review.js";

const READING_MS = 350;
const KEY_HELP = [
  ["← →", "A step back or forward"],
  ["Home, End", "The deal, the end"],
  ["Space", "Play or pause"],
];

export async function replayScreen({ key, query, menu, signal }) {
  const path = `replays/${key}`;
  const screen = new ReplayScreen(path, await get(path), query, menu, signal);
  await screen.start(query);
  return screen;
}

class ReplayScreen {
  #path;
  #summary;
  #signal;
  #view; // as the server takes it. A judge of "" is each mover's own policy
  #table; // the key of the table that it was played at, if any
  #review;
  #frame = null; // the latest to have come
  #step = 0; // the latest to have been asked for
  #journey = 0; // counts requests, so that only the latest is drawn
  #playing = false;
  #skipsPasses = true;
  #board = null;
  #seating = "";
  #log = new Log();
  #line = el("p.line", { role: "status" });
  #notes = el("div.notes", { role: "status" });
  #counter = el("span.counter");
  #odds = el("div");
  #slider = el("input", { type: "range", min: 0, "aria-label": "Step" });
  #playButton = button("Play", () => this.#toggle(), "button.primary.toggle");
  #stage = el("div.stage", {}, el("div.board"));

  constructor(path, summary, query, menu, signal) {
    [this.#path, this.#summary, this.#signal, this.#table] = [path, summary, signal, query.get("table")];
    this.#view = openingView(summary, query);
    this.#review = new Review(path, this.#last, (step) => this.#visit(step));
    const words = el("div.words", {}, this.#line, this.#notes);
    this.#stage.append(el("div.prompt", {}, words, this.#scrubber(), this.#transport()));
    const odds = panel("Probabilities", this.#odds);
    const view = el("div.stack", {}, noticeList(summary.notices), this.#viewPanel(menu), odds);
    const story = el("div.stack", {}, this.#review.element, this.#log.element);
    this.content = el("div.game.replay", {}, this.#stage, el("aside", {}, view, story));
    const [href, exit] = this.#table ? [`#table/${this.#table}`, "Back to game"] : ["#", "New game"];
    this.tools = [
      button("Rules", () => openRules(summary.rulebook, KEY_HELP)),
      button("Download", () => download(`${path}/record`)),
      el("a.button", { href }, exit),
    ];
    onGameKey(signal, (key) => this.#press(key));
  }

  async start(query) {
    await this.#go(Number(query.get("step") ?? this.#summary.focus_step));
    if (query.has("play")) this.#toggle();
    this.#loadReview(query.has("review"));
  }

  /** `leads` goes on to the costliest move, unless the person has gone elsewhere meanwhile. */
  async #loadReview(leads = false) {
    const [{ seat }, journey] = [this.#view, this.#journey];
    if (!(await this.#review.load(seat, this.#summary.seats[seat].name)) || this.#signal.aborted) return;
    const [costliest] = this.#review.costliest;
    if (leads && costliest && journey === this.#journey) this.#jump(costliest.step);
    else this.#showReview();
  }

  get #last() {
    return this.#summary.snap_passes.length;
  }

  #scrubber() {
    const [{ title }, { curve }] = [this.#summary, this.#review];
    Object.assign(this.#slider, { max: this.#last, oninput: () => this.#jump(this.#slider.valueAsNumber) });
    const status = el("div.status", {}, el("span.source", { title }, title), curve.readout, this.#counter);
    return el("div.scrubber", {}, status, curve.element, this.#slider);
  }

  #transport() {
    const control = (label, key, text) =>
      el("button", { type: "button", title: label, "aria-label": label, onclick: () => this.#press(key) }, text);
    const [back, forward] = [control("Step back", "ArrowLeft", "‹"), control("Step forward", "ArrowRight", "›")];
    const [first, last] = [control("To the deal", "Home", "«"), control("To the end", "End", "»")];
    return el("div.buttons.transport", {}, first, back, this.#playButton, forward, last);
  }

  #viewPanel(menu) {
    const change = (fields) => {
      Object.assign(this.#view, fields);
      this.#jump(this.#step);
      if ("seat" in fields) this.#loadReview();
    };
    const seats = this.#summary.seats.map(({ name, title }, seat) => [`${seat}`, title ? `${name}: ${title}` : name]);
    const judges = [["", "The mover's own"], ...menu.players.map(({ key, title }) => [key, title])];
    const fields = [
      field("Seat", select(seats, this.#view.seat, (seat) => change({ seat }))),
      field("Policy", select(judges, this.#view.judge, (judge) => change({ judge }))),
      paceField(),
      checkbox("Show all cards", this.#view.all_up, (on) => change({ all_up: on })),
      checkbox("Skip passes in snap windows", true, (on) => (this.#skipsPasses = on)),
    ];
    return panel("View", el("div.form.compact", {}, fields));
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
    while (this.#skipsPasses && this.#summary.snap_passes[step] && !this.#review.at(step)?.is_clear) step += direction;
    return Math.min(Math.max(step, 0), this.#last);
  }

  #jump(step, actsOut = false) {
    this.#setPlaying(false);
    this.#go(step, actsOut);
  }

  /** On a phone, the review's list is a scroll away from the table. */
  #visit(step) {
    this.#jump(step);
    scrollTo(0, 0);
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
    const isLatest = () => journey === this.#journey && !this.#signal.aborted;
    this.#step = step;
    const frame = await get(`${this.#path}/steps/${step}`, { since, ...this.#view }).catch((error) => {
      if (isLatest() && this.#frame) this.#stay(error, isLatest);
      throw error;
    });
    if (!isLatest()) return frame;
    this.#frame = frame;
    this.#seatBoard(frame.seats).pointAt([]);
    this.#log.set(frame.log);
    await act(this.#board, frame, isLatest);
    if (isLatest()) this.#show();
    return frame;
  }

  /** A step that does not come is not taken. After an outage, it redraws, since the view may have changed. */
  async #stay(error, isLatest) {
    this.#setPlaying(false);
    this.#step = this.#frame.step;
    this.#show();
    if (!(error instanceof Outage)) return;
    await whenConnected();
    if (isLatest()) await this.#go(this.#step);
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

  #show() {
    const { text, next, verdict, scene, marks, shouts, seats } = this.#frame;
    this.#board.draw(scene, { marks, shouts, mover: next?.mover });
    this.#line.textContent = text;
    this.#showReview();
    this.#slider.value = this.content.dataset.step = this.#step;
    this.#counter.textContent = `${this.#step} / ${this.#last}`;
    const by = verdict.by && el("p.quiet", {}, whoseOdds(verdict, seats[next?.mover]?.name));
    fill(this.#odds, noticeList(verdict.notices), by, oddsList(verdict.odds, next?.move ?? null));
    const { seat, all_up, judge } = this.#view;
    const query = new URLSearchParams({ step: this.#step, seat, all_up, judge, table: this.#table ?? "" });
    history.replaceState(null, "", `${location.hash.split("?")[0]}?${query}`);
  }

  #showReview() {
    const { step, next, notes } = this.#frame;
    const move = this.#review.at(step);
    const better = move?.is_clear ? { ...move.better, places: ringed(move.better) } : null;
    this.#board.pointAt(next ? ringed(next) : [], better);
    fill(this.#notes, this.#review.note(step), noteList(notes));
    this.#review.curve.pointAt(step);
  }
}

/** A review, or a record that was saved for one seat, opens on what that seat knew. */
function openingView({ focus_seat: focusSeat }, query) {
  const allUp = query.has("all_up") ? query.get("all_up") === "true" : focusSeat === null && !query.has("review");
  const seat = query.get("seat") || String(focusSeat ?? 0);
  return { seat, all_up: allUp, judge: query.get("judge") ?? "" };
}

/** A discard is played by a click on the pile, but a mark there would read as "take". */
function ringed({ move, place, places = [place] }) {
  return move === "discard" ? ["held"] : places;
}

function whoseOdds({ by, is_own: isOwn }, mover = "the mover") {
  const who = mover === "You" ? "you" : mover;
  if (isOwn) return `${who} is played by ${by}. How often it makes each move here:`;
  return `How often ${by} would make each move, knowing what ${who} knew:`;
}
