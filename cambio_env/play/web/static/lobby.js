// Setting up a game to play or to watch, or opening a record.

import { post, upload } from "./api.js";
import { drawCard } from "./cards.js";
import { button, el, field, fill, select, showAlert } from "./dom.js";
import { comfortFields, openRules, panel } from "./panels.js";
import { keep, recall } from "./prefs.js";
import { resumePanel } from "./resume.js";
import { enter } from "./screens.js";

const FAN = ["?", "KH", "JK", "AS", "?"];

export async function lobbyScreen({ menu }) {
  const top = (await resumePanel()) ?? hero();
  const others = el("div.column", {}, watchPanel(menu), recordPanel(menu));
  return { tools: [], content: el("div.lobby", {}, top, playPanel(menu), others) };
}

function hero() {
  const fan = el("div.fan", { "aria-hidden": "true" }, FAN.map((face) => el("div", {}, drawCard({ face }))));
  const pitch = "Four cards, face down. Remember them, trade them, snap them, and call when yours are the lowest.";
  return el("div.hero", {}, fan, el("h1", {}, "Cambio"), el("p", {}, pitch));
}

function playPanel(menu) {
  const form = lastForm("play", { opponents: ["casual"], rules: "standard", match: false }, menu);
  const comforts = { ...menu.comforts, ...recall("comforts", {}) };
  const lengths = [["round", "One round"], ["match", "A match"]];
  const length = select(lengths, form.match ? "match" : "round", (value) => (form.match = value === "match"));
  const deal = () => {
    keep("play", form);
    keep("comforts", comforts);
    return enter("table", post("tables", { ...form, ...comforts }));
  };
  const seats = seatFields(form.opponents, "Opponent", { min: menu.seats.min - 1, max: menu.seats.max - 1 }, menu);
  const game = el("div.pair", {}, rulesField(form, menu), field("Length", length));
  const fields = [seats, game, ...comfortFields(comforts, menu.bot_delay_ms)];
  return panel("Play", el("div.form", {}, fields, button("Deal", deal, "button.primary.start")));
}

function watchPanel(menu) {
  const form = lastForm("watch", { players: ["champion", "expert"], rules: "standard" }, menu);
  const watch = () => {
    keep("watch", form);
    return enter("replay", post("watch", form), { play: 1 });
  };
  const fields = [seatFields(form.players, "Player", menu.seats, menu), rulesField(form, menu), button("Watch", watch)];
  return panel("Watch", el("div.form", {}, fields));
}

function recordPanel(menu) {
  const input = el("input", { type: "file", accept: ".json,application/json", "aria-label": "Open a record" });
  input.onchange = () => {
    const [file] = input.files;
    input.value = ""; // so that choosing the same file again is noticed
    if (file.size <= menu.max_upload_bytes) return enter("replay", upload("replays", file));
    return showAlert(`Cannot open ${file.name}: it is larger than the limit of ${menu.max_upload_bytes / 1024} KiB.`);
  };
  const help = ["A downloaded game, or a loss kept by ", el("code", {}, "cambio eval --save-games"), "."];
  return panel("Open a record", el("div.form", {}, el("p.quiet", {}, help), input));
}

/** The last choices, if this server still offers them all. */
function lastForm(name, defaults, menu) {
  const form = recall(name, defaults);
  const isOffered = (key) => menu.players.some((player) => player.key === key);
  return form.rules in menu.rule_sets && (form.opponents ?? form.players).every(isOffered) ? form : defaults;
}

function rulesField(form, menu) {
  const names = Object.keys(menu.rule_sets).map((name) => [name, name]);
  const read = button("Read", () => openRules(menu.rule_sets[form.rules]));
  return el("div.row", {}, field("Rules", select(names, form.rules, (name) => (form.rules = name))), read);
}

/** Edits `keys`, a player for each seat, in place. */
function seatFields(keys, noun, { min, max }, menu) {
  const list = el("div.form");
  const draw = () => fill(list, keys.map((_, index) => playerField(keys, index, noun, menu)));
  const counts = Array.from({ length: max - min + 1 }, (_, index) => min + index).map((count) => {
    const onchange = () => {
      keys.splice(0, keys.length, ...Array.from({ length: count }, (_, index) => keys[index] ?? keys.at(-1)));
      draw();
    };
    const radio = el("input", { type: "radio", name: noun, checked: count === keys.length, onchange });
    return el("label", {}, radio, `${count}`);
  });
  const title = `${noun}s`;
  const counter = el("div.counts", { role: "radiogroup", "aria-label": title }, el("span", {}, title), counts);
  return el("div.form", {}, counter, draw());
}

function playerField(keys, index, noun, menu) {
  const about = el("span.quiet");
  const choose = (key) => {
    keys[index] = key;
    about.textContent = menu.players.find((player) => player.key === key).about;
  };
  const chooser = select(menu.players.map(({ key, title }) => [key, title]), keys[index], choose);
  chooser.setAttribute("aria-label", `${noun} ${index + 1}`);
  choose(keys[index]);
  return el("div.player", {}, chooser, about);
}
