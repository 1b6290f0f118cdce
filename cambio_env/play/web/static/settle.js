// Keeps a click or a key that was meant for one question from answering the next.
//
// After an answer, the page settles: for a moment it ignores that key, or clicks on that spot or card. Another key,
// or moving the mouse away, is no slip and ends the wait. After a clock has run out, it ignores all that could
// answer a question.

import { isTabbedTo } from "./keys.js";

const REPEAT_MS = 500;
const LATE_MS = 700;
const SAME_SPOT_PX = 30;
const ANYTHING = {};

let latest = {}; // the last key or press
let suspect = null; // while settling, the input to ignore
let isSpent = false; // whether the last press began before the latest answer, or only repeats it
let timeout = null;
const waiting = [];

/** The last click or key has changed what is on the screen. */
export const answered = () => unsettle(latest, REPEAT_MS);

/** A question has gone unanswered, and its answer may be on the way. */
export const lapsed = () => unsettle(ANYTHING, LATE_MS);

export function whenSettled(action) {
  if (suspect) waiting.push(action);
  else action();
}

function unsettle(input, ms) {
  suspect = input;
  isSpent = isSuspect(latest);
  clearTimeout(timeout);
  timeout = setTimeout(settle, ms);
}

function settle() {
  clearTimeout(timeout);
  suspect = null;
  for (const action of waiting.splice(0)) action();
}

function isSuspect({ key, card, x, y, isForTable }) {
  if (!suspect) return false;
  if (suspect === ANYTHING) return isForTable === true;
  if (card && suspect.card) return card === suspect.card; // small cards lie closer together than a spot is wide
  return key ? key === suspect.key : Math.hypot(x - suspect.x, y - suspect.y) < SAME_SPOT_PX;
}

function ignore(event) {
  event.preventDefault();
  event.stopPropagation();
}

const isOnTable = (element) => element.closest(".stage") !== null;
const listen = (type, listener) => addEventListener(type, listener, { capture: true });

listen("keydown", (event) => {
  const canAnswer = event.key.length === 1 || event.key === "Enter";
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const pressesAside = ["Enter", " "].includes(event.key) && isTabbedTo(event.target) && !isOnTable(event.target);
  latest = { key: event.key.toLowerCase(), isForTable: !pressesAside };
  if (!isSuspect(latest)) settle();
  else if (canAnswer) ignore(event);
});

listen("pointermove", ({ x, y, pointerType }) => {
  if (pointerType === "mouse" && suspect?.x !== undefined && !isSuspect({ x, y })) settle();
});

listen("pointerdown", ({ x, y, pointerType, target }) => {
  latest = { x, y, card: target.closest(".place:enabled"), isForTable: isOnTable(target) };
  latest.isTouch = pointerType === "touch";
  if (latest.isTouch) isSpent = isSuspect(latest);
});

// Only this event counts the clicks, which catches a double click however slow the system lets it be.
listen("mousedown", (event) => {
  if (!latest.isTouch) isSpent = isSuspect(latest) || (isSpent && event.detail > 1);
});

listen("click", (event) => {
  if (isSpent && event.detail > 0) ignore(event); // a click by the keyboard has no count
});
