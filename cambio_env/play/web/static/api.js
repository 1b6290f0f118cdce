// Talking to the server.

import { clearAlert, el, showAlert } from "./dom.js";
import { answered } from "./settle.js";

const NO_ANSWER = "The server does not answer. Is `cambio serve` still running?";
const RETRY_MS = 1000;

/** The server's `reason` may begin with a file's name, so it follows a lead-in and keeps its case. */
export class Refusal extends Error {
  constructor(reason, status, lead = "Sorry,") {
    super(`${lead} ${reason}`);
    [this.reason, this.status] = [reason, status];
  }
}

/** The page has said so already, and takes that back when the server answers again. */
export class Outage extends Error {}

let recovery = null; // during an outage, a promise of its end

async function request(method, path, body) {
  let response, text;
  try {
    response = await fetch(`/api/${path}`, { method, body });
    text = await response.text();
  } catch {
    showAlert(NO_ANSWER);
    recovery ??= recover();
    throw new Outage(NO_ANSWER);
  }
  clearAlert(NO_ANSWER);
  if (response.ok) return JSON.parse(text);
  const isExplained = response.headers.get("content-type") === "application/json";
  const { error, detail } = isExplained ? JSON.parse(text) : { error: response.statusText };
  throw new Refusal(error ?? detail, response.status);
}

async function recover() {
  const answers = () => fetch("/api/menu").then(() => true, () => false);
  do await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  while (!(await answers()));
  recovery = null;
  clearAlert(NO_ANSWER);
}

export const whenConnected = async () => recovery;

/** Ask again after each outage. It is only for a request that does no harm if it arrives twice. */
export async function patiently(ask) {
  try {
    return await ask();
  } catch (error) {
    if (!(error instanceof Outage)) throw error;
    await recovery;
    return patiently(ask);
  }
}

export function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== "");
  return request("GET", `${path}?${new URLSearchParams(given)}`);
}

export const post = (path, fields = {}) => request("POST", path, JSON.stringify(fields));
export const put = (path, fields) => request("PUT", path, JSON.stringify(fields));
export const remove = (path) => request("DELETE", path);

export async function upload(path, file) {
  const bytes = await file.arrayBuffer(); // or a file that cannot be read would pass for an outage
  try {
    return await request("POST", `${path}?${new URLSearchParams({ name: file.name })}`, bytes);
  } catch (error) {
    throw error instanceof Refusal ? new Refusal(error.reason, error.status, `Cannot open ${file.name}:`) : error;
  }
}

/** It asks first: a link that is refused would put the refusal in place of the page. */
export async function download(path) {
  answered();
  await get(path);
  el("a", { href: `/api/${path}`, download: "" }).click();
}
