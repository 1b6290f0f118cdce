// The score sheet, with a way into each finished round.

import { download, post } from "./api.js";
import { button, el } from "./dom.js";
import { enter } from "./screens.js";

export function scoreSheet(table, seats, { rounds, totals, winners, goal }) {
  const goalLine = el("p.quiet", {}, goal);
  if (!rounds.length && !totals) return [goalLine];
  const head = el("tr", {}, el("th"), seats.map(({ name }) => el("th", { scope: "col" }, name)), el("th"));
  const rows = rounds.flatMap((round, index) => [roundRow(table, index + 1, round), fallRow(round.falls)]);
  const foot = totals && el("tr", {}, el("th", { scope: "row" }, "Total"), cells(totals, winners), el("td"));
  const sheet = el("table.sheet", {}, el("thead", {}, head), el("tbody", {}, rows), el("tfoot", {}, foot));
  return [el("div.scrolls", {}, sheet), goalLine];
}

function roundRow(table, number, { scores, winners }) {
  const replay = icon(`${number} ▸`, `Replay round ${number}`, () => openRound(table, number));
  const save = icon("↓", `Download round ${number}`, () => download(`tables/${table}/rounds/${number}/record`));
  return el("tr", {}, el("th", { scope: "row" }, replay), cells(scores, winners), el("td", {}, save));
}

function icon(text, title, onclick) {
  return el("button.icon", { type: "button", title, "aria-label": title, onclick }, text);
}

/** What a total lost by landing exactly on the limit, so that each column adds up. */
function fallRow(falls) {
  const points = falls.map((fall) => (fall ? -fall : ""));
  const title = el("th", { scope: "row", title: "A total landed exactly on the limit, and fell" }, "Limit");
  return falls.some(Boolean) && el("tr", {}, title, cells(points, []), el("td"));
}

function cells(points, winners) {
  return points.map((own, seat) => el(winners.includes(seat) ? "td.won" : "td", {}, String(own)));
}

function openRound(table, number, query = {}) {
  return enter("replay", post(`tables/${table}/rounds/${number}/replay`), { table, ...query });
}

export function endButtons(table, { prompt, rematch, comforts, sheet }) {
  const deal = () => enter("table", post("tables", { ...rematch, ...comforts }));
  const again = button("Play again", deal, "button.primary.wide");
  const review = button("Review", () => openRound(table, sheet.rounds.length, { review: 1 }), "button.second");
  const replay = button("Replay", () => openRound(table, sheet.rounds.length), "button.first");
  review.title = "Your costliest moves, judged on what you had seen";
  return { end: [again, review, replay], over: [review] }[prompt.kind] ?? [];
}
