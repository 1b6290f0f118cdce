// The score sheet, with a way into each finished round.

import { enter, post } from "./api.js";
import { button, el } from "./dom.js";

export function scoreSheet(path, seats, { rounds, totals, winners, goal }) {
  const goalLine = el("p.quiet", {}, goal);
  if (!rounds.length && !totals) return [goalLine];
  const head = el("tr", {}, el("th"), seats.map(({ name }) => el("th", { scope: "col" }, name)), el("th"));
  const rows = rounds.map((round, index) => roundRow(`${path}/rounds/${index + 1}`, index + 1, round));
  const foot = totals && el("tr", {}, el("th", { scope: "row" }, "Total"), cells(totals, winners), el("td"));
  const table = el("table.sheet", {}, el("thead", {}, head), el("tbody", {}, rows), el("tfoot", {}, foot));
  return [el("div.scrolls", {}, table), goalLine];
}

function roundRow(path, number, { scores, winners }) {
  const labelled = (title) => ({ title, "aria-label": title });
  const replay = el("button.icon", { type: "button", ...labelled(`Replay round ${number}`) }, "▶\uFE0E");
  const save = el("a.button.icon", { href: `/api/${path}/record`, ...labelled(`Download round ${number}`) }, "↓");
  replay.onclick = () => enter("replay", post(`${path}/replay`));
  return el("tr", {}, el("th", { scope: "row" }, String(number)), cells(scores, winners), el("td", {}, replay, save));
}

function cells(points, winners) {
  return points.map((own, seat) => el(winners.includes(seat) ? "td.won" : "td", {}, String(own)));
}

export function endButtons(path, { prompt, rematch, comforts, sheet }) {
  if (prompt.kind !== "end") return [];
  return [
    button("Play again", () => enter("table", post("tables", { ...rematch, ...comforts })), "button.primary"),
    button("Replay", () => enter("replay", post(`${path}/rounds/${sheet.rounds.length}/replay`))),
  ];
}
