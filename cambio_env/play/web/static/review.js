// The review of one seat's moves in a replay: its curve, its list, and its words on the move at hand.

import { Refusal, get, patiently } from "./api.js";
import { Curve } from "./curve.js";
import { button, el, fill } from "./dom.js";
import { noticeList, panel } from "./panels.js";
import { caveatOf } from "./prompt.js";

export class Review {
  #path;
  #onJump;
  #loads = 0; // so that only the latest is shown
  #by = "";
  #disputed = [];
  #body = el("div");
  element = panel("Review", this.#body);

  constructor(path, last, onJump) {
    [this.#path, this.#onJump] = [path, onJump];
    this.curve = new Curve(last, onJump);
  }

  get costliest() {
    return this.#disputed.filter((move) => move.rank).sort((one, other) => one.rank - other.rank);
  }

  /** The move at this step, if the adviser would have made another. */
  at(step) {
    return this.#disputed.find((move) => move.step === step) ?? null;
  }

  /** Returns whether there is now a review to show. The replay can be stepped through without one. */
  async load(seat, name) {
    const load = ++this.#loads;
    this.#disputed = [];
    this.curve.clear("Reviewing the moves…");
    fill(this.#body, el("p.quiet", {}, "Reviewing the moves…"));
    try {
      const review = await patiently(() => get(`${this.#path}/review`, { seat }));
      if (load === this.#loads) this.#show(review, name);
      return load === this.#loads;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (load === this.#loads) this.#refuse(`No review: ${error.reason}.`);
      return false;
    }
  }

  #refuse(words) {
    this.curve.clear(words);
    fill(this.#body, noticeList([words]));
  }

  #show({ by, curve, disputed, notices }, name) {
    [this.#by, this.#disputed] = [by, disputed];
    if (curve?.length) this.curve.draw(curve, this.costliest);
    else this.curve.clear(curve ? `${name} made no choice.` : `No curve: ${by} has no value output.`);
    const [whose, who] = name === "You" ? ["Your", "you"] : [`${name}'s`, name];
    const legend = curve?.length ? ` The curve is the lead in points that ${who} could expect.` : "";
    const basis = el("p.quiet", {}, `${whose} moves against ${by}'s, judged only on what ${who} had seen.${legend}`);
    const rows = this.costliest.map((move) => el("li", {}, this.#row(move)));
    const list = rows.length ? el("ol.costly", {}, rows) : el("p", {}, "No move clearly lost points.");
    fill(this.#body, basis, list, noticeList(notices));
  }

  #row({ step, rank, played, better, lost }) {
    const moves = el("span.moves", {}, played.label, el("span.better", {}, `Better: ${better.label}`));
    const parts = [el("span.rank-mark", {}, String(rank)), moves, el("b", {}, `−${lost.toFixed(1)}`)];
    return button(parts, () => this.#onJump(step));
  }

  /** For the prompt, under the move that is about to be made. */
  note(step) {
    const move = this.at(step);
    if (!move) return null;
    const { better, lost, give_or_take: spread, is_clear: isClear } = move;
    const cost = `, by about ${lost.toFixed(1)} ± ${spread.toFixed(1)} points.`;
    if (!isClear) return el("p.note.quiet", {}, `${this.#by} prefers: ${better.label}. It is not clearly better.`);
    return [el("p.note.better", {}, "Better: ", el("b", {}, better.label), cost), caveatOf(better)];
  }
}
