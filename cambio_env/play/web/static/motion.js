// Acting out a move: cards fly from place to place, and the table then rests long enough to be read.

import { FACE_DOWN, drawCard } from "./cards.js";
import { el } from "./dom.js";
import { recall } from "./prefs.js";

const STILL = "0";
export const PACES = [["1.6", "Slow"], ["1", "Normal"], ["0.5", "Fast"], [STILL, "No animation"]];

const FLIGHT_MS = 520;
const FLIP_MS = 220;
const REST_MS = 380;
const STARE_MS = 1100;

export const pace = () => recall("pace", "1");

// With no animation the cards jump, but the table rests as long as ever, or no move could be read.
const scaled = (ms) => ms * (pace() === STILL ? 1 : Number(pace()));
const mayMove = () => pace() !== STILL && scaled(1) > 0 && !matchMedia("(prefers-reduced-motion: reduce)").matches;

export async function rest(ms) {
  if (scaled(ms) > 0) await new Promise((resolve) => setTimeout(resolve, scaled(ms)));
}

export function flip(card) {
  if (mayMove()) card.animate({ transform: ["scaleX(0)", "none"] }, { duration: scaled(FLIP_MS), easing: "ease-out" });
}

/** Take the board from the scene that it shows to the frame's, unless a later frame has been drawn meanwhile. */
export async function act(board, frame, isLatest = () => true) {
  const { scene, mover, marks, shouts } = frame;
  if (mayMove() && frame.flights.length) {
    const departures = frame.flights.map((flight) => ({
      to: flight.to,
      card: flight.card ?? board.cardAt(flight.from) ?? FACE_DOWN,
      start: board.place(flight.from).getBoundingClientRect(),
    }));
    board.draw(scene, { mover, marks, shouts, standIns: standIns(board, frame.flights) });
    await Promise.all(departures.map((departure) => fly(board, departure)));
  } else if (frame.flights.length) {
    board.draw(scene, { mover, marks, shouts });
    await rest(FLIGHT_MS);
  }
  if (isLatest()) board.draw(scene, { mover, marks, shouts });
}

export function linger(frame) {
  return rest(frame.shouts.length || Object.keys(frame.marks).length ? STARE_MS : REST_MS);
}

/** Until a card lands, the pile keeps its old top card and any other place is empty. */
function standIns(board, flights) {
  return new Map(flights.map(({ to }) => [to, to === "pile" ? board.cardAt(to) : null]));
}

async function fly(board, { to, card, start }) {
  const end = board.place(to).getBoundingClientRect();
  const flyer = el("div.flyer", {}, drawCard(card));
  const [x, y] = [start.left - end.left, start.top - end.top];
  const box = { left: end.left + scrollX, top: end.top + scrollY, width: end.width, height: end.height };
  for (const [side, pixels] of Object.entries(box)) flyer.style[side] = `${pixels}px`;
  document.body.append(flyer);
  // Each card bows to its own side, so that two that trade places do not hide each other.
  const transform = [
    `translate(${x}px, ${y}px) scale(${start.width / end.width})`,
    `translate(${x / 2 - y / 8}px, ${y / 2 + x / 8}px) scale(1.2)`,
    "none",
  ];
  await flyer.animate({ transform }, { duration: scaled(FLIGHT_MS), easing: "ease-in-out" }).finished;
  flyer.remove();
}
