// The choices that this browser remembers between games.

const PREFIX = "cambio.";

export function recall(name, fallback) {
  return JSON.parse(localStorage.getItem(PREFIX + name)) ?? fallback;
}

export function keep(name, value) {
  localStorage.setItem(PREFIX + name, JSON.stringify(value));
}
