// Talking to the server.

import { answered } from "./settle.js";

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function request(method, path, body) {
  let response;
  try {
    response = await fetch(`/api/${path}`, { method, body });
  } catch {
    throw new Refusal("The server does not answer. Is `cambio serve` still running?", 0);
  }
  if (response.ok) return response.json();
  const reason = await response.json().then((answer) => answer.error ?? answer.detail, () => response.statusText);
  throw new Refusal(reason, response.status);
}

export function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== "");
  return request("GET", `${path}?${new URLSearchParams(given)}`);
}

export const post = (path, fields = {}) => request("POST", path, JSON.stringify(fields));
export const put = (path, fields) => request("PUT", path, JSON.stringify(fields));
export const upload = (path, file) => request("POST", `${path}?${new URLSearchParams({ name: file.name })}`, file);

/** The address names the game, so a reload resumes it and each tab has its own. */
export async function enter(screen, created, query = {}) {
  answered();
  const rest = String(new URLSearchParams(query));
  location.hash = `${screen}/${(await created).key}${rest && "?"}${rest}`;
}
