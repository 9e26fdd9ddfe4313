// Keeps the server's answer up with the draft, and hands jobs over.

import { ask, pause } from "./server.js";
import { isCurrent, jobNamed, newId, state, update, uploadsOf, watch } from "./state.js";
import { forget } from "./uploads.js";

const SOONEST_MS = 30, BUSY_MS = 400, IDLE_MS = 2000;
const tab = newId(), cancelled = new Set();
let wake = () => {}, changedAt = 0;

/** The job takes the draft as it is now, even if some of its files are still on their way. */
export function order(isPreview, isAutomatic = false) {
  update(() => {
    const id = newId();
    state.outbox.push({ id, draft: structuredClone(state.draft), is_preview: isPreview, is_live: isAutomatic });
    state.latest = { id, version: state.version, isPreview, isAutomatic };
    if (!isPreview) state.latestRun = id;
    state.faults.run = null;
  });
}

export const isUnderWay = (id) => state.outbox.some((each) => each.id === id) || jobNamed(id)?.state === "running";

export async function cancel(id) {
  update(() => (state.outbox = state.outbox.filter((each) => each.id !== id)));
  cancelled.add(id);
  await ask(`/jobs/${id}`, undefined, "DELETE");
  wake();
}

/** The orders that the server took. They stay in the outbox until an answer lists them. */
async function handOver() {
  const taken = [];
  for (const each of state.outbox.filter(({ draft }) => !uploadsOf(draft).some((id) => state.uploads[id]))) {
    try {
      await ask("/jobs", each);
      if (cancelled.has(each.id)) await cancel(each.id);
    } catch (error) {
      state.faults.run = error.message;
    }
    taken.push(each);
  }
  return taken;
}

async function refresh() {
  const taken = await handOver();
  const { version, reference } = state, draft = structuredClone(state.draft), onTheirWay = { ...state.uploads };
  const previews = [state.latest?.id, state.viewed].filter((id) => /^[0-9a-f]{16}$/.test(id));
  const wasUnderWay = [state.latest?.id, state.latestRun].filter(isUnderWay);
  const answer = await ask("/answer", { tab, draft, reference, previews });
  update(() => {
    state.answer = { ...answer, version, draft };
    state.outbox = state.outbox.filter((each) => !taken.includes(each));
    wasUnderWay.map(jobNamed).filter((job) => job?.state === "done").forEach(present);
    // Its file may have been deleted.
    if (!jobNamed(state.viewed)) Object.assign(state, { viewed: null, stage: "select" });
  });
  const lost = answer.missing.filter((id) => !onTheirWay[id] && uploadsOf(state.draft).includes(id));
  for (const id of lost) forget(id, "source", `${state.files[id]?.name} did not arrive. Drop it in again.`);
  followDials();
}

/** A result comes forward by itself, unless the user has gone on to something else. */
function present(job) {
  const isWhatIsChosen = isCurrent() && job.key === state.answer.key;
  const isWatched = state.stage === "result";
  if (isWhatIsChosen || !isWatched || job.is_preview) state.viewed = job.id;
  if (isWhatIsChosen && !(job.is_preview && state.latest.isAutomatic)) state.stage = "result";
}

/** A quick preview that is on the screen is made anew after each change, one at a time. */
function followDials() {
  const { answer, latest } = state, viewed = jobNamed(state.viewed);
  const isLive = state.stage === "result" && viewed?.is_preview && answer.is_quick && isCurrent();
  const isBehind = isLive && viewed.key !== answer.key && latest?.version !== state.version;
  if (isBehind && !answer.problem && !answer.missing.length && !(latest?.isPreview && isUnderWay(latest.id))) {
    order(true, true);
  }
}

export async function keepInStep() {
  const asked = () => [state.version, state.reference, state.stage, state.latest?.id].join();
  let seen;
  watch(() => asked() !== seen && wake());
  for (;;) {
    if (asked() !== seen) changedAt = performance.now();
    seen = asked();
    await refresh().catch((error) => update(() => (state.faults.run = error.message)));
    if (asked() !== seen) continue;
    const isBusy = state.answer.busy || state.answer.jobs.some((job) => job.state === "running");
    // What has taken long already is asked after less often.
    const wait = isBusy ? Math.min(BUSY_MS, SOONEST_MS + (performance.now() - changedAt) / 10) : IDLE_MS;
    await Promise.race([pause(wait), new Promise((done) => (wake = done))]);
  }
}
