// Preview, Run and Cancel, and what becomes of this tab's latest job.

import { $, say, set, showProgress } from "../dom.js";
import { isCurrent, jobNamed, state, watch } from "../state.js";
import { cancel, isUnderWay, order } from "../syncing.js";

const CANCELLED = "Cancelled. Finished work is kept, so another run goes on from there.";

/** A run that is under way matters more than the quick previews made beside it. */
function followed() {
  const { latest, latestRun } = state;
  const isAsked = !latest?.isAutomatic && isUnderWay(latest?.id);
  return !isAsked && isUnderWay(latestRun) ? latestRun : latest?.id;
}

export function inWords(job) {
  if (job.state === "running") return [`${job.stage}${job.detail ? `: ${job.detail}.` : "…"}`, ...job.notes].join(" ");
  return job.state === "cancelled" ? CANCELLED : job.fault || job.notes.join(" ");
}

function pointedTo(job) {
  const said = { done: `${job?.name} is ready`, failed: `The run of ${job?.source} failed` }[job?.state];
  return said && !job.is_preview && `${said}. See Results.`;
}

/** Few enough words to listen to: each stage, and each quarter of it. */
function announced(job) {
  if (job?.state !== "running") return job && !job.fault ? inWords(job) : "";
  const quarters = Math.floor(4 * job.share);
  return quarters ? `${job.stage}: ${25 * quarters}%` : job.stage;
}

$("#preview").onclick = () => order(true);
$("#run").onclick = () => order(false);
$("#cancel").onclick = () => cancel(followed());

watch(() => {
  const { latest, answer } = state, id = followed(), job = jobNamed(id);
  const isOfThisDraft = latest?.version === state.version || (isCurrent() && job?.key === answer.key);
  const isRepeat = latest?.version === state.version && isUnderWay(latest.id);
  $("#preview").disabled = isRepeat && latest.isPreview && !latest.isAutomatic;
  $("#run").disabled = isRepeat && !latest.isPreview;
  $("#cancel").disabled = !isUnderWay(id);

  const waiting = state.outbox.some((each) => each.id === id) && {
    state: "running", stage: Object.keys(state.uploads).length ? "Waiting for your files" : "Getting ready", notes: [],
  };
  // What was said of earlier inputs is not said of these. A run's card in the list still has it.
  const told = waiting || ((job?.state === "running" || isOfThisDraft) && job) || null;
  const fault = state.faults.run || told?.fault;
  showProgress($("#progress"), told);
  say($("#status"), told ? !told.fault && inWords(told) : !fault && (answer.problem || pointedTo(job)));
  say($("#run-fault"), fault);
  set($("#announcement"), { textContent: announced(waiting || job) });
});
