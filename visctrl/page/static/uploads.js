// Files on their way to the server. The draft names each from the moment that it is dropped.

import { ask, send, setup } from "./server.js";
import { change, newId, state, unmarked, update, uploadsOf, watch } from "./state.js";

let lastInLine = Promise.resolve();

/**
 * `files` are pairs of a path and a file; none means the example's. A fault is shown at `where`.
 * `putBack` restores what this upload replaced, should it be refused.
 */
export function upload({ role, files, where, putBack }) {
  const id = newId(), stop = new AbortController();
  // Several loose files are a folder of frames, which needs a name.
  if (new Set(files?.map(([path]) => path.split("/")[0])).size > 1) files = files.map(([path, file]) => [`frames/${path}`, file]);
  const name = files ? files[0][0].split("/")[0] : "the example";
  state.files[id] = { name };
  state.uploads[id] = { stop, done: 0, count: files?.length ?? 0 };

  async function carry() {
    for (const [path, file] of files ?? []) {
      if (file.size > setup.most.bytes) {
        throw new Error(`${path} is larger than ${setup.most.bytes / 1e9} GB. Use the command line for it.`);
      }
      await send(id, path, file, stop.signal);
      update(() => (state.uploads[id].done += 1));
    }
    return ask("/arrivals", { id, role, is_example: !files });
  }

  // References go in turn, to leave connections free. A long clip must not hold them up.
  const carried = role === "source" ? carry() : (lastInLine = lastInLine.then(carry, carry));
  carried.then(
    (about) => change(() => (delete state.uploads[id], (state.files[id] = about))),
    (error) => (delete state.uploads[id], stop.signal.aborted || forget(id, where, error.message, putBack)),
  );
  return id;
}

/** Take out of the draft a file that the server does not have. No job that counted on it starts. */
export function forget(id, where, fault, putBack) {
  change((draft) => {
    const replaced = [draft.source?.id, draft.decal, draft.keep_mask].includes(id);
    if (draft.source?.id === id) Object.assign(draft, unmarked());
    for (const name of ["decal", "keep_mask"]) if (draft[name] === id) draft[name] = null;
    draft.references = draft.references.filter((each) => each.id !== id);
    state.reference = Math.max(0, Math.min(state.reference, draft.references.length - 1));
    if (replaced) putBack?.(draft);
    state.faults[where] = [state.faults[where], fault].filter(Boolean).join(" ");
  });
  const others = state.outbox.filter((each) => !uploadsOf(each.draft).includes(id));
  if (others.length < state.outbox.length) state.faults.run = `Nothing was started. ${fault}`;
  state.outbox = others;
}

// An upload that nothing names any more is broken off.
watch(() => {
  const named = [state.draft, ...state.outbox.map((each) => each.draft)].flatMap(uploadsOf);
  for (const [id, { stop }] of Object.entries(state.uploads)) if (!named.includes(id)) stop.abort();
});

export function whenChosen(input, take) {
  input.addEventListener("change", () => {
    const files = [...input.files].map((file) => [file.webkitRelativePath || file.name, file]);
    input.value = "";
    if (files.length) take(files);
  });
}

export function whenDropped(zone, take) {
  const light = (isOn) => zone.classList.toggle("dropping", isOn);
  zone.addEventListener("dragover", (event) => light(event.dataTransfer.types.includes("Files")));
  zone.addEventListener("dragleave", () => light(false));
  zone.addEventListener("drop", async ({ dataTransfer }) => {
    light(false);
    const items = [...dataTransfer.items].filter((item) => item.kind === "file");
    const found = items.map((item) => {
      const entry = item.webkitGetAsEntry(), file = item.getAsFile();
      return entry?.isDirectory ? filesIn(entry) : [[file.name, file]];
    });
    // Single files are taken at once, so that nothing can be started between the drop and the draft's change.
    const files = (found.every(Array.isArray) ? found : await Promise.all(found)).flat();
    if (files.length) take(files);
  });
}

async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((done, fail) => entry.file(done, fail))]];
  const reader = entry.createReader(), files = [];
  for (let some; (some = await new Promise((done) => reader.readEntries(done))).length; ) {
    files.push(...(await Promise.all(some.map(filesIn))).flat());
  }
  return files;
}

// A file that misses its place would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
