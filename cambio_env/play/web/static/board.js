// The felt: it draws whatever scene the server sends. Every place for a card is a button.

import { FACE_DOWN, describeCard, drawCard } from "./cards.js";
import { el, fill } from "./dom.js";
import { flip } from "./motion.js";

export class Board {
  #places = new Map();
  #cards = new Map();
  #seats;
  #offers = new Map();
  #onPick;
  #deckCaption = el("span.caption");
  #heldCaption = el("span.caption");

  /** `labels` go clockwise from the viewer. `onPick` gets the offer of a place that is clicked while on offer. */
  constructor(labels, onPick) {
    this.#onPick = onPick;
    this.#seats = labels.map((label) => makeSeat(label));
    const [own, ...others] = this.#seats.map((seat) => seat.element);
    const [left, right] = others.length >= 3 ? [others.shift(), others.pop()] : [null, null];
    const spot = (name, caption) => el(`div.spot.${name}`, {}, this.place(name), caption);
    const pile = spot("pile", el("span.caption", {}, "Pile"));
    this.element = el(
      "div.board",
      { "data-seats": labels.length },
      el("div.far", {}, others),
      el("div.left", {}, left),
      el("div.centre", {}, spot("deck", this.#deckCaption), spot("held", this.#heldCaption), pile),
      el("div.right", {}, right),
      el("div.near", {}, own),
    );
    this.element.style.setProperty("--opponents", labels.length - 1);
  }

  place(name) {
    if (!this.#places.has(name)) {
      const onclick = () => this.#offers.has(name) && this.#onPick(this.#offers.get(name));
      this.#places.set(name, el("button.place", { type: "button", disabled: true, "data-place": name, onclick }));
    }
    return this.#places.get(name);
  }

  cardAt(name) {
    return this.#cards.get(name) ?? null;
  }

  /** `standIns` maps places to what they show instead, while their own cards are still in the air. */
  draw(scene, { mover = null, marks = {}, shouts = [], standIns = new Map() } = {}) {
    const put = (name, card, title) => {
      this.#put(name, standIns.has(name) ? standIns.get(name) : card, title);
      this.place(name).dataset.mark = marks[name] ?? (scene.picked.includes(name) ? "picked" : "");
    };
    put("deck", scene.deck_size ? FACE_DOWN : null, "Deck");
    put("held", scene.held, "Held card");
    put("pile", scene.pile, "Pile");
    this.#deckCaption.textContent = `Deck ${scene.deck_size}`;
    this.#heldCaption.textContent = scene.held ? this.#seats[scene.turn].name : "";
    this.#seats.forEach((seat, index) => {
      scene.hands[index].forEach((card, slot) => put(`${index}.${slot}`, card, `${seat.name}, slot ${slot}`));
      this.#layOut(seat.hand, index, scene.hands[index].length);
      seat.element.classList.toggle("active", (mover ?? scene.turn) === index);
      dressSeat(seat, index, scene, shouts.find((shout) => shout.seat === index)?.text);
    });
  }

  #put(name, card, title) {
    const [place, old] = [this.place(name), this.cardAt(name)];
    this.#cards.set(name, card);
    place.setAttribute("aria-label", `${title}: ${describeCard(card)}`);
    if (JSON.stringify(old) === JSON.stringify(card)) return;
    fill(place, card && drawCard(card));
    if (old && card && name !== "pile") flip(place.firstChild);
  }

  #layOut(hand, seat, size) {
    if (hand.children.length === size) return;
    const places = Array.from({ length: size }, (_, slot) => this.place(`${seat}.${slot}`));
    places.forEach((place, slot) => (place.dataset.slot = slot));
    fill(hand, places).style.setProperty("--columns", Math.max(2, Math.ceil(size / 2)));
  }

  /** Light up the places of these moves, and let them be clicked. */
  offer(offers) {
    this.#offers = new Map(offers.filter((offer) => offer.place).map((offer) => [offer.place, offer]));
    for (const [name, place] of this.#places) {
      if (!this.#offers.has(name)) place.blur(); // some browsers send no keys while a disabled button has the focus
      place.disabled = !this.#offers.has(name);
      place.title = this.#offers.get(name)?.label ?? "";
    }
    this.pointAt([]);
    this.showChosen([]);
  }

  /** Of the offers that can be gathered, mark these as chosen. */
  showChosen(offers) {
    for (const [name, place] of this.#places) {
      const offer = this.#offers.get(name);
      if (offer?.gather) place.setAttribute("aria-pressed", offers.includes(offer));
      else place.removeAttribute("aria-pressed");
    }
  }

  /** Point out the places of a move, and tag those of a `better` one with its verb. */
  pointAt(names, better = null) {
    for (const [name, place] of this.#places) {
      const isBetter = better?.places.includes(name) ?? false;
      place.classList.toggle("pointed", names.includes(name));
      place.classList.toggle("better", isBetter);
      place.dataset.better = isBetter ? better.label.split(" ")[0] : "";
    }
  }

  /** For each hand with a card on offer, clockwise from the viewer's, the buttons of those cards. */
  offeredHands() {
    return this.#seats.map((seat) => [...seat.hand.querySelectorAll(":enabled")]).filter((hand) => hand.length);
  }
}

function makeSeat({ name, title }) {
  const [hand, badges, shout] = [el("div.hand"), el("span.badges"), el("span.shout")];
  const plate = el("div.plate", {}, el("b", {}, name), el("span.title", { title }, title), badges);
  const element = el("div.seat", { role: "group", "aria-label": name }, hand, plate, shout);
  return { name, element, hand, badges, shout };
}

function dressSeat(seat, index, scene, shout = "") {
  seat.element.classList.toggle("winner", scene.winners.includes(index));
  seat.shout.textContent = shout;
  fill(
    seat.badges,
    scene.caller === index && el("span.badge.called", {}, scene.ran_out ? "Out" : "Called"),
    scene.scores && el("span.badge.score", {}, String(scene.scores[index])),
  );
}
