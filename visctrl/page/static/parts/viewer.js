// The Result stage: one preview or result, under its own inputs.

import { $, choose, element, set } from "../dom.js";
import { address, latestOnly, picture } from "../server.js";
import { change, jobNamed, state, update, watch } from "../state.js";
import { ARROWS } from "./clickable.js";

const DEGREES_A_PIXEL = 0.4, DEGREES_A_KEY = 10, STEEPEST = 80;
const ZOOM_STEP = 1.15, MOST_ZOOM = 8;
/** The longer side while the scene moves, and once it rests. */
const MOVING_PIXELS = 480, RESTING_PIXELS = 960;
const SAME_SPLIT = 0.1;

/** The job whose pictures are on the screen. The caption is this one's, even while the next one's are loading. */
let shown;

const tag = (text) => element("span", { className: "tag" }, text);
const clamp = (value, least, most) => Math.min(most, Math.max(least, value));

export const labelOf = (job) => [job.source, ...job.inputs].join(" · ");
export const titleOf = (job) => job.name ?? `${job.is_preview ? "Preview" : "Edit"} of ${job.source}`;

async function comparison(job) {
  const [before, after] = await Promise.all([job.before, job.after].map((path) => picture(address(path))));
  Object.assign(before, { className: "before", alt: "Before" });
  Object.assign(after, { className: "after", alt: "After" });
  // Comparisons of one subject share their frame and handle, so that neither the place nor the focus is lost.
  const isSameSubject = shown?.source === job.source && Math.abs(shown.split - job.split) < SAME_SPLIT;
  const root = (isSameSubject && $(".comparison")) || comparisonFrame(job.split);
  for (const image of [before, after]) $(`.${image.className}`, root).replaceWith(image);
  root.style.setProperty("--shape", after.naturalWidth / after.naturalHeight);
  return [root];
}

function comparisonFrame(split) {
  const slider = element("input", { type: "range", value: 100 * split, ariaLabel: "Where before ends and after begins" });
  const parts = ["before", "after", "handle"].map((className) => element("div", { className }));
  const root = element("div", { className: "picture comparison" }, ...parts, tag("Before"), tag("After"), slider);
  (slider.oninput = () => root.style.setProperty("--split", `${slider.value}%`))();
  return root;
}

function orbit(job) {
  const root = element("div", { className: "orbit", tabIndex: 0, role: "application" }, element("img"), tag("Drag to orbit"));
  root.ariaLabel = "The edited scene. Arrow keys orbit it, and plus and minus zoom.";
  const viewpoint = { turn: 0, tilt: 0, zoom: 1 };
  const draw = latestOnly(async (query) => {
    const image = await picture(address(job.orbit, query));
    $("img", root).replaceWith(image);
  });
  function move(across, down, steps = 0, side = RESTING_PIXELS) {
    viewpoint.turn -= across;
    viewpoint.tilt = clamp(viewpoint.tilt + down, -STEEPEST, STEEPEST);
    viewpoint.zoom = clamp(viewpoint.zoom * ZOOM_STEP ** steps, 1 / MOST_ZOOM, MOST_ZOOM);
    draw({ ...viewpoint, side });
  }
  root.onpointerdown = ({ pointerId }) => root.setPointerCapture(pointerId);
  root.onpointermove = ({ pointerId, movementX, movementY }) =>
    root.hasPointerCapture(pointerId) && move(movementX * DEGREES_A_PIXEL, movementY * DEGREES_A_PIXEL, 0, MOVING_PIXELS);
  root.onlostpointercapture = () => move(0, 0);
  root.onwheel = (event) => (event.preventDefault(), move(0, 0, -Math.sign(event.deltaY)));
  root.onkeydown = (event) => {
    const [across, down] = ARROWS[event.key] ?? [0, 0], steps = { "+": 1, "=": 1, "-": -1 }[event.key] ?? 0;
    if (across || down || steps) event.preventDefault(), move(across * DEGREES_A_KEY, down * DEGREES_A_KEY, steps);
  };
  move(0, 0);
  return root;
}

function film(job) {
  // Loading more than this unasked would hold a connection open.
  return element("video", { src: address(job.film), controls: true, loop: true, preload: "metadata" });
}

const present = latestOnly(async (id) => {
  const job = jobNamed(id);
  if (!job) return;
  const parts = job.after ? await comparison(job) : [film(job), ...(job.orbit ? [orbit(job)] : [])];
  if (!parts[0].isConnected) $("#viewed").replaceChildren(...parts);
  $("#viewed").dataset.id = id;
  update(() => (shown = job));
});

$("#stage").onchange = ({ target }) => update(() => (state.stage = target.value));
$("#copy").onclick = () => navigator.clipboard.writeText(shown.command);
$("#restore").onclick = () =>
  change((draft) => {
    Object.assign(draft, structuredClone(shown.draft));
    Object.assign(state.files, shown.files);
    state.reference = 0;
  });

watch(() => {
  if (jobNamed(state.viewed)) present(state.viewed);
  $("#stage").hidden = !state.viewed;
  choose($("#stage"), state.stage);
  const wasHidden = $("#viewer").hidden;
  $("#viewer").hidden = state.stage !== "result";
  // In a narrow window the buttons may be a screen below it.
  if (wasHidden && !$("#viewer").hidden) $("#viewed").scrollIntoView({ block: "nearest" });
  if ($("#viewer").hidden) $("#viewed video")?.pause();
  $("#viewer .caption").hidden = !shown;
  $("#command-line").hidden = !shown?.command;
  if (!shown) return;
  const isOutdated = shown.key !== state.answer.key;
  set($("#viewed-name"), { textContent: titleOf(shown) });
  set($("#viewed-inputs"), { textContent: labelOf(shown) });
  $("#outdated").hidden = !isOutdated;
  $("#restore").hidden = !isOutdated || !shown.draft || shown.is_preview;
  set($("#download"), { hidden: !shown.download, href: address(shown.download ?? "/") });
  set($("#command"), { textContent: shown.command ?? "" });
});
