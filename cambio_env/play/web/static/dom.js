// Building elements. Strings always become text nodes, so a name can never be read as markup.

import { answered } from "./settle.js";

/** `el("button.primary", {onclick}, "Deal")`. Properties named aria-*, data-* or role are set as attributes. */
export function el(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(properties)) {
    if (/^(aria-|data-|role$)/.test(name)) element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, ...children);
}

/** Replace an element's children. Those that are null or false are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter((child) => child !== null && child !== false));
  return element;
}

export function button(label, onclick, selector = "button") {
  return el(selector, { type: "button", onclick }, label);
}

/** `options` are [value, label] pairs. */
export function select(options, value, onchange) {
  const items = options.map(([key, label]) => el("option", { value: key, selected: key === value }, label));
  return el("select", { onchange: (event) => onchange(event.target.value) }, items);
}

export function field(label, control) {
  control.setAttribute("aria-label", label);
  return el("label.field", {}, el("span", {}, label), control);
}

export function checkbox(label, checked, onchange) {
  const box = el("input", { type: "checkbox", checked, onchange: () => onchange(box.checked) });
  return el("label.check", {}, box, label);
}

export function showAlert(text) {
  const alert = document.getElementById("alert");
  fill(alert, el("span", {}, text), closer("Dismiss", clearAlert)).hidden = false;
}

/** A button that uncovers whatever lies under it. */
function closer(label, close) {
  return button(label, () => {
    answered();
    close();
  });
}

/** With `text`, only if that is what it says. */
export function clearAlert(text = null) {
  const alert = document.getElementById("alert");
  if (text === null || text === alert.firstChild?.textContent) alert.hidden = true;
}

export function openDialog(title, content, onclose = () => {}) {
  const close = closer("Close", () => dialog.close());
  const dialog = el("dialog", { "aria-label": title }, el("div.row", {}, el("h2", {}, title), close), content);
  dialog.onclose = () => {
    dialog.remove();
    document.activeElement.blur(); // or Space, meant for the game, could open the dialog again
    onclose();
  };
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
