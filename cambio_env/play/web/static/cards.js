// Drawing one card.

import { el } from "./dom.js";

// U+FE0E asks for the plain glyph: phones would otherwise draw emoji.
const SUITS = { S: "♠\uFE0E", H: "♥\uFE0E", D: "♦\uFE0E", C: "♣\uFE0E" };

export const FACE_DOWN = { face: "?" };

export function drawCard(card) {
  if (card.face === FACE_DOWN.face) return el("span.card.back");
  const element = card.numbered ? drawNumber(card) : drawRankAndSuit(card);
  element.dataset.face = card.face;
  element.classList.toggle("recalled", card.recalled === true);
  return element;
}

function drawRankAndSuit(card) {
  const suit = card.face.at(-1);
  const [rank, pip] = card.face === "JK" ? ["JK", "★"] : [card.face.slice(0, -1), SUITS[suit]];
  return el(
    `span.card.face.suit-${suit}`,
    {},
    el("span.rank", {}, rank),
    el("span.pip", {}, pip),
    "points" in card && String(card.points) !== rank && el("span.points", {}, String(card.points).replace("-", "−")),
  );
}

function drawNumber({ points }) {
  const element = el("span.card.face", {}, el("span.number", {}, String(points)));
  element.style.setProperty("--points", points);
  return element;
}

export function describeCard(card) {
  if (!card) return "empty";
  if (card.face === FACE_DOWN.face) return "face down";
  return `${card.recalled ? "remembered as " : ""}${card.words}${card.numbered ? "" : `, worth ${card.points}`}`;
}
