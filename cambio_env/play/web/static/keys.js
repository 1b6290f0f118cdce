// The keyboard: which keys are the game's, and choosing a card with them.

export const KEY_HELP = [
  ["D, T, C", "Draw or discard, take, call"],
  ["0 to 7", "That slot, in the hand that has the focus or else the first on offer"],
  ["← →", "Move the focus from hand to hand"],
  ["↑ ↓ Enter", "Move within a hand, and choose"],
  ["S", "Swap the chosen cards, where the rules let you choose several"],
  ["Space", "Pass, or say that you are ready. After Tab, press that card or button"],
  ["G, N", "Got it, next round"],
  ["H", "Hint"],
];

const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

let lastKey = null; // unless a press has come since
let tabbedTo = null; // the focus, unless a click or an arrow key put it where it is
addEventListener("keydown", (event) => (lastKey = event.key), { capture: true });
addEventListener("pointerdown", () => ([lastKey, tabbedTo] = [null, null]));
addEventListener("focusin", (event) => (tabbedTo = lastKey === "Tab" ? event.target : null));

export const isTabbedTo = (element) => element === tabbedTo;

/** If Space has pressed the button that dealt, a second stroke must not turn the cards back, so Ready gets R. */
export function keyedForOpening(offer) {
  return lastKey === " " ? { ...offer, key: "r" } : offer;
}

/** Outside dialogs the game has first call on every key, except Space on a control that Tab led to. */
export function onGameKey(signal, handle) {
  const listener = (event) => {
    if (event.target.closest("dialog") || event.ctrlKey || event.metaKey || event.altKey) return;
    if (document.querySelector("main[inert]")) return; // its screen is being left
    const control = event.key === " " && event.target.closest("a, button, select, input:not([type=range])");
    if (control && isTabbedTo(control)) return control.matches("a") && follow(control, event);
    if (!handle(event.key.length === 1 ? event.key.toLowerCase() : event.key, event.repeat)) return;
    event.preventDefault();
    if (control) control.blur(); // some browsers would still press it as the key comes up
  };
  document.addEventListener("keydown", listener, { signal });
}

/** A link looks like a button here, but browsers do not press it for Space. */
function follow(link, event) {
  event.preventDefault();
  if (!event.repeat) link.click();
}

/** Returns whether the key was used. */
export function steer(board, key) {
  const hands = board.offeredHands();
  if (!hands.length) return false;
  const focused = hands.findIndex((hand) => hand.includes(document.activeElement));
  const index = Math.max(focused, 0);
  if (/^\d$/.test(key)) {
    hands[index].find((place) => place.dataset.slot === key)?.click();
    return true;
  }
  if (!(key in STEPS)) return false;
  const [across, along] = STEPS[key];
  const hand = around(hands, index + across);
  (across || focused < 0 ? hand[0] : around(hand, hand.indexOf(document.activeElement) + along)).focus();
  return true;
}

function around(items, index) {
  return items.at(index % items.length);
}
