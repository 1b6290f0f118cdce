// The score sheet, with a way into each finished round.

import { enter, post } from "./api.js";
import { button, el } from "./dom.js";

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
  const labelled = (title) => ({ title, "aria-label": title });
  const replay = el("button.icon", { type: "button", ...labelled(`Replay round ${number}`) }, "▶\uFE0E");
  const href = `/api/tables/${table}/rounds/${number}/record`;
  const save = el("a.button.icon", { href, ...labelled(`Download round ${number}`) }, "↓");
  replay.onclick = () => openRound(table, number);
  return el("tr", {}, el("th", { scope: "row" }, String(number)), cells(scores, winners), el("td", {}, replay, save));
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
