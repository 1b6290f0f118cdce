// The expected margin through a round, with the costliest moves marked on it.

import { button, el, fill } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";
const LEAST_RANGE = 5; // in points, so that small wobbles stay small

export const signed = (points) => `${points < 0 ? "−" : "+"}${Math.abs(points).toFixed(1)}`;

export class Curve {
  #last;
  #onJump;
  #points = [];
  #cursor = el("div.cursor");
  #plot = el("div.plot");
  #axis = el("div.axis", { "aria-hidden": "true" });
  element = el("div.curve", {}, this.#axis, this.#plot);
  readout = el("span.readout");

  /** It spans steps 0 to `last`. `onJump` gets the step that is clicked. */
  constructor(last, onJump) {
    [this.#last, this.#onJump] = [last, onJump];
    this.#plot.onclick = (event) => {
      const { left, width } = this.#plot.getBoundingClientRect();
      const share = Math.min(Math.max((event.x - left) / width, 0), 1);
      if (!event.target.closest("button")) onJump(Math.round(last * share));
    };
  }

  /** Show these words where the curve would be. */
  clear(words) {
    this.#points = [];
    fill(this.#plot, el("p.quiet", {}, words));
    fill(this.#axis);
    fill(this.readout);
  }

  draw(points, costliest) {
    const margins = points.map((point) => point.margin);
    const [low, high] = [Math.floor(Math.min(-LEAST_RANGE, ...margins)), Math.ceil(Math.max(LEAST_RANGE, ...margins))];
    const y = (margin) => (100 * (high - margin)) / (high - low);
    this.#points = points;
    const drawing = svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" });
    drawing.append(
      svg("line", { x2: 100, y1: y(0), y2: y(0) }),
      svg("polyline", { points: points.map(({ step, margin }) => [this.#x(step), y(margin)]).join(" ") }),
    );
    const marks = costliest.map(({ step, rank }) => {
      const mark = button(String(rank), () => this.#onJump(step), "button.rank-mark");
      mark.setAttribute("aria-label", `Costly move ${rank}`);
      Object.assign(mark.style, { left: `${this.#x(step)}%`, top: `${y(this.#between(step))}%` });
      return mark;
    });
    fill(this.#plot, drawing, this.#cursor, marks.reverse()); // the costliest on top
    fill(this.#axis, el("span", {}, `+${high}`), el("span", {}, `−${-low}`));
  }

  pointAt(step) {
    const point = this.#points.findLast((candidate) => candidate.step <= step);
    this.#cursor.style.left = `${this.#x(step)}%`;
    const words = point?.is_result ? "Final margin " : "Expected margin ";
    fill(this.readout, point ? [words, el("b", {}, signed(point.margin))] : []);
  }

  #x(step) {
    return (100 * step) / Math.max(this.#last, 1);
  }

  /** The height of the line at a step, which may have no point of its own. */
  #between(step) {
    const before = this.#points.findLast((point) => point.step <= step);
    const after = this.#points.find((point) => point.step > step);
    if (!before || !after) return (before ?? after).margin;
    return before.margin + ((after.margin - before.margin) * (step - before.step)) / (after.step - before.step);
  }
}

function svg(tag, attributes) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}
