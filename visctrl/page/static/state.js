// The tab's one state. Controls change it, and everything on the screen is drawn from it.

export const token = new URLSearchParams(location.search).get("token");
export const newId = () => crypto.randomUUID().replaceAll("-", "").slice(-16);
export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** What belongs to one source, and goes with it. */
export const unmarked = () => ({ source: null, view: 0, marks: [], words: "", words_at: 0, keep_mask: null });

const STORED = `visctrl ${token}`;
const kept = () => ({
  draft: { ...unmarked(), look: "reference", references: [], colour: "#005AC8", edit_prompt: "", decal: null,
           preset: null, dials: {}, save_passes: false, splat_format: null },
  /** Counts the draft's changes. */
  version: 0,
  /** Each upload's name and picture. */
  files: {},
  /** Jobs that the server has yet to take, each with its own copy of the draft. */
  outbox: [],
  /** The latest job that this tab asked for, and its latest run. */
  latest: null,
  latestRun: null,
  stage: "select",
  /** The job on the Result stage. */
  viewed: null,
  tool: "point",
  referenceTool: "point",
  reference: 0,
  /** The upload that is the example's clip, which has to be credited. */
  example: null,
});

export const state = {
  ...kept(),
  ...JSON.parse(sessionStorage.getItem(STORED)),
  /** The server's latest, with the `version` and the `draft` that it answers. */
  answer: { jobs: [], presets: {}, dials: {}, takes: {} },
  /** Those under way. */
  uploads: {},
  /** By where they are shown. */
  faults: {},
};

const watchers = [];
let isDue = false;

export const watch = (watcher) => watchers.push(watcher);

/** Change anything but the draft. */
export function update(edit = () => {}) {
  edit(state);
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    for (const watcher of watchers) watcher();
  });
}

export function change(edit) {
  update(() => {
    edit(state.draft);
    state.version += 1;
    state.faults.run = null;
  });
}

export const isCurrent = () => state.answer.version === state.version;
export const jobNamed = (id) => state.answer.jobs.find((job) => job.id === id);

export const uploadsOf = (draft) =>
  [draft.source?.id, draft.keep_mask, draft.decal, ...draft.references.map((each) => each.id)].filter(Boolean);

let stored;
watch(() => {
  const text = JSON.stringify(Object.fromEntries(Object.keys(kept()).map((name) => [name, state[name]])));
  if (text !== stored) sessionStorage.setItem(STORED, (stored = text));
});
