// Requests. None is held open: a browser gives all its tabs only six connections to one server.

import { token, update } from "./state.js";

const RETRY_MS = 700;
const LOST = "The server does not answer. Jobs go on unless it was stopped, and this page finds them when it is back.";

/** The server understood, and says what is wrong. */
export class Refusal extends Error {}

export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

export function address(path, query = {}) {
  if (!path) return null;
  const url = new URL(path, location.origin);
  for (const [name, value] of Object.entries({ ...query, token })) url.searchParams.set(name, value);
  return url.href;
}

/** Tries until the server answers. Every request may be repeated without harm. */
async function request(url, options, read) {
  for (;;) {
    let trouble = LOST;
    try {
      const response = await fetch(url, options);
      if (response.status === 403) trouble = await response.text();
      else if (response.status === 422) throw new Refusal((await response.json()).fault);
      else if (!response.ok) throw new Refusal(`The server answered ${response.status}. Reload the page.`);
      else {
        const content = await read(response);
        update((state) => (state.faults.connection = null));
        return content;
      }
    } catch (error) {
      if (error instanceof Refusal || error.name === "AbortError") throw error;
      // A file that was moved since it was dropped fails as a lost connection does.
      if (options.body instanceof File) await options.body.slice(0, 1).arrayBuffer();
    }
    update((state) => (state.faults.connection = trouble));
    await pause(RETRY_MS);
  }
}

const asJson = (response) => response.json();

export const ask = (path, body, method = body ? "POST" : "GET") =>
  request(address(path), { method, body: JSON.stringify(body) }, asJson);

export const send = (id, name, file, signal) =>
  request(address("/uploads", { id, name }), { method: "PUT", body: file, signal }, asJson);

/** A picture that is ready to be shown at once. */
export async function picture(url) {
  const image = new Image();
  image.alt = "";
  image.src = URL.createObjectURL(await request(url, {}, (response) => response.blob()));
  await new Promise((done) => (image.onload = image.onerror = done));
  URL.revokeObjectURL(image.src);
  return image;
}

/** A function that does `work` for the latest thing that it was given, one at a time, and never twice running. */
export function latestOnly(work) {
  let wanted, done, isBusy;
  return async (thing) => {
    wanted = JSON.stringify(thing);
    if (isBusy) return;
    isBusy = true;
    try {
      while (done !== wanted) await work(JSON.parse((done = wanted)));
    } finally {
      isBusy = false;
    }
  };
}

export const setup = await ask("/setup");
