// The parts beside the table, and the dialogs, that several screens share.

import { checkbox, el, field, fill, openDialog, select } from "./dom.js";
import { PACES, pace } from "./motion.js";
import { keep } from "./prefs.js";

const LIKELIEST = 6;

export function panel(title, ...content) {
  return el("section.panel", { "aria-label": title }, el("h2", {}, title), ...content);
}

/** The newest line comes first, so that it is in sight without scrolling. */
export class Log {
  #list = el("ol.log", { tabIndex: 0, "aria-label": "Moves, newest first" });
  element = panel("Log", this.#list);

  set(lines) {
    fill(this.#list);
    this.add(lines);
  }

  add(lines) {
    for (const line of lines) this.#list.prepend(el("li", {}, line));
  }
}

export function noticeList(notices) {
  return notices.map((notice) => el("p.notice", {}, notice));
}

/** The likeliest moves, and always the one that was `made`. */
export function oddsList(odds, made = null) {
  const shown = odds.filter((row, rank) => row.move === made || (rank < LIKELIEST && row.probability > 0));
  const others = odds.filter((row) => row.probability > 0 && !shown.includes(row));
  const rest = { label: `${others.length} more`, probability: others.reduce((sum, row) => sum + row.probability, 0) };
  return el("ul.odds", {}, [...shown, ...(others.length ? [rest] : [])].map((row) => oddsRow(row, row.move === made)));
}

function percent(probability) {
  return probability > 0 && probability < 0.005 ? "<1%" : `${Math.round(100 * probability)}%`;
}

function oddsRow({ label, probability }, isMade) {
  const row = el(isMade ? "li.made" : "li", {}, el("span", {}, label), el("b", {}, percent(probability)));
  row.style.setProperty("--share", `${100 * probability}%`);
  return row;
}

export function rowsTable(rows) {
  return el("table.plain", {}, rows.map((cells) => el("tr", {}, cells.map((cell) => el("td", {}, cell)))));
}

export function openRules({ cards, sections }, keys = [], onclose) {
  const parts = sections.flatMap(({ title, text }) => [el("h3", {}, title), el("p", {}, text)]);
  const keyPart = keys.length ? [el("h3", {}, "Keys"), rowsTable(keys)] : [];
  openDialog("Rules", el("div", {}, parts, el("h3", {}, "Cards"), rowsTable(cards), keyPart), onclose);
}

export function paceField() {
  return field("Animation", select(PACES, pace(), (value) => keep("pace", value)));
}

/** Controls that edit `comforts` in place. */
export function comfortFields(comforts, limits) {
  const seconds = el("b");
  const delay = el("input", { type: "range", ...limits, step: 100, "aria-label": "Bots snap after" });
  const change = (fields) => {
    Object.assign(comforts, fields);
    seconds.textContent = `${(comforts.bot_delay_ms / 1000).toFixed(1)} s`;
    delay.disabled = comforts.relaxed;
  };
  delay.value = comforts.bot_delay_ms;
  delay.oninput = () => change({ bot_delay_ms: delay.valueAsNumber });
  change({});
  return [
    el("label.field", {}, el("span", {}, "Bots snap after ", seconds), delay),
    checkbox("Relaxed: no race, the table waits for you", comforts.relaxed, (relaxed) => change({ relaxed })),
    checkbox("Memory aid: show the cards you have seen", comforts.memory_aid, (on) => change({ memory_aid: on })),
  ];
}
