// Building elements. Strings always become text nodes, so a name can never be read as markup.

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
  fill(alert, el("span", {}, text), button("Dismiss", clearAlert)).hidden = false;
}

export function clearAlert() {
  document.getElementById("alert").hidden = true;
}

export function openDialog(title, content, onclose = () => {}) {
  const close = button("Close", () => dialog.close());
  const dialog = el("dialog", { "aria-label": title }, el("div.row", {}, el("h2", {}, title), close), content);
  dialog.onclose = () => {
    dialog.remove();
    document.activeElement.blur(); // or Space, meant for the game, would open the dialog again
    onclose();
  };
  document.body.append(dialog);
  dialog.showModal();
}

/** Keys meant for the game: not those for a dialog, a list, a slider or the browser. `handle` says if it used one. */
export function onGameKey(signal, handle) {
  const listener = (event) => {
    const isTaken = event.target.closest("dialog, select, input[type=range]");
    const pressesControl = event.key === " " && event.target.closest("button:not(.place), a, input");
    if (isTaken || pressesControl || event.ctrlKey || event.metaKey || event.altKey) return;
    if (handle(event.key.length === 1 ? event.key.toLowerCase() : event.key, event)) event.preventDefault();
  };
  document.addEventListener("keydown", listener, { signal });
}
