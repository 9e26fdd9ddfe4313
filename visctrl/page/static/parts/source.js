// The first step: load a source, and mark what to edit in it.

import { $, $$, choose, fill, say, set, showImage } from "../dom.js";
import { address, ask, latestOnly, picture, setup } from "../server.js";
import { change, isCurrent, same, state, unmarked, update, watch } from "../state.js";
import { upload, whenChosen, whenDropped } from "../uploads.js";
import { Clickable, withBox, withMark } from "./clickable.js";
import { addReferences } from "./look.js";
import { dragged, stepped } from "./turning.js";

const UNAIMED = { look_at: null, distance: null, up: null };

/** The server's latest description of a source. */
let described;
/** The view that is on the screen, which may be behind the slider. Clicks go to this one. */
let shown;
let turnedFrom;

/** Equal where the same pictures are meant. */
const picturesOf = (how) => how && [how.id, how.look_at, how.distance, how.up];
const isOfTheDraft = (thing) => Boolean(thing) && same(picturesOf(thing.how), picturesOf(state.draft.source));

function load(files, start = {}) {
  const { draft } = state, invert = draft.dials.invert;
  const earlier = Object.fromEntries(Object.keys(unmarked()).map((name) => [name, draft[name]]));
  const wasSound = !state.uploads[draft.source?.id];
  const putBack = () => wasSound && Object.assign(draft, earlier, { dials: { ...draft.dials, invert } });
  change(() => {
    const id = upload({ role: "source", files, where: "source", putBack });
    Object.assign(draft, unmarked(), { source: { id, as_scene: false, ...UNAIMED } }, start);
    delete draft.dials.invert;
    Object.assign(state, { stage: "select", tool: "point", example: files ? null : id });
    state.faults.source = null;
  });
}

/** Do something to the view on the screen. If the slider has run ahead of that, it comes back. */
function inShownView(edit) {
  if (isOfTheDraft(shown)) change((draft) => edit(draft, (draft.view = shown.view)));
}

function aim(how) {
  change((draft) => Object.assign(draft, { source: { ...draft.source, ...how }, marks: [], view: 0, words_at: 0 }));
  state.faults.source = null;
}

async function lookAt(place) {
  const source = state.draft.source;
  try {
    const found = await ask("/aim", { source, mark: { kind: "point", view: shown.view, ...place } });
    if (same(source, state.draft.source)) aim(found), (state.tool = "point");
  } catch (error) {
    update(() => (state.faults.source = error.message));
  }
}

function undo() {
  inShownView((draft, view) => {
    const last = draft.marks.findLast((mark) => mark.view === view);
    draft.marks = draft.marks.filter((mark) => (last?.kind === "box" ? mark.kind !== "box" || mark.view !== view : mark !== last));
  });
}

/** The chosen one, if it has a use now. */
function tool() {
  const isOffered = { corner: state.answer.takes.corners || state.draft.look === "decal", aim: described?.turns };
  return state.tool in isOffered && !isOffered[state.tool] ? "point" : state.tool;
}

const frame = new Clickable($("#frame"), {
  click(place) {
    if (tool() === "aim") return isOfTheDraft(shown) && lookAt(place);
    inShownView((draft, view) => (draft.marks = withMark(draft.marks, { kind: tool(), view, ...place })));
  },
  drag(from, to, isFirst) {
    if (tool() === "box") inShownView((draft, view) => (draft.marks = withBox(draft.marks, view, from, to)));
    else if (isOfTheDraft(described) && described.turns) {
      if (isFirst) turnedFrom = state.draft.view;
      goTo(dragged(described.turns, turnedFrom, to.x - from.x, to.y - from.y));
    } else return false;
    return true;
  },
  undo,
});

function goTo(view) {
  const within = Math.min(Math.max(Math.round(view), 0), described.count - 1);
  if (!Number.isNaN(within) && within !== state.draft.view) change((draft) => (draft.view = within));
}

const fetchView = latestOnly(async ({ how, views, view }) => {
  try {
    const image = await picture(address(views, { view }));
    frame.show(image);
    shown = { how, view };
    $("#frame").dataset.view = view;
    update(() => (state.faults.view = null));
  } catch (error) {
    update(() => (state.faults.view = error.message));
  }
});

for (const input of $$("#source-file, #source-folder")) whenChosen(input, load);
whenDropped($("#source"), load);
$("#example").onclick = () => {
  load(null, structuredClone({ view: setup.example.view, marks: setup.example.marks }));
  change((draft) => Object.assign(draft, { look: "reference", references: [], preset: setup.presets[0].name }));
  addReferences([null]);
};
for (const input of $$("#scrubber, #view")) input.oninput = () => goTo(input.valueAsNumber);
$("#to-anchor").onclick = () => goTo(state.answer.marking.anchor);
for (const button of $$("[data-turn]")) {
  button.onclick = () => goTo(stepped(described.turns, state.draft.view, ...button.dataset.turn.split(" ").map(Number)));
}
$("#distance").onchange = ({ target }) => aim({ distance: target.valueAsNumber || null });
$("#up").onchange = ({ target }) => aim({ up: target.value ? target.value.split(",").map(Number) : null });
$("#unaim").onclick = () => aim(UNAIMED);
$("#tool").onchange = ({ target }) => update(() => (state.tool = target.value));
$("#undo").onclick = undo;
$("#clear").onclick = () => change((draft) => (draft.marks = []));
$("#words").onchange = ({ target }) =>
  change((draft) => Object.assign(draft, { words: target.value, words_at: isOfTheDraft(shown) ? shown.view : 0 }));
$("#as-scene").onchange = ({ target }) => change((draft) => (draft.source = { ...draft.source, as_scene: target.checked }));

/** For fields that count only once they are left: what is being typed stays. */
const fillUnlessTyped = (input, value) => input === document.activeElement || fill(input, value);

function drawViews(source, marking) {
  const { draft } = state;
  $("#scrubbing").hidden = !(source?.count > 1) || Boolean(source.turns);
  $("#turning").hidden = !source?.turns;
  $("#either").hidden = !source?.could_be_either;
  if (!source) return;
  set($("#unit"), { textContent: source.unit === "view" ? "View" : "Frame" });
  for (const input of $$("#scrubber, #view")) set(input, { max: String(source.count - 1) }), fill(input, draft.view);
  const anchor = marking?.anchor ?? draft.view;
  set($("#to-anchor"), { textContent: "Back to the selection", disabled: anchor === draft.view });
  fill($("#as-scene"), draft.source.as_scene);
  fill($("#up"), draft.source.up ?? "");
  fillUnlessTyped($("#distance"), draft.source.distance ?? Number(source.aim?.distance?.toPrecision(3) ?? 0));
}

function waitingFor({ id }) {
  const { name } = state.files[id] ?? {}, { done, count } = state.uploads[id] ?? {};
  return done < count ? `Copying ${name}${count > 1 ? `: ${done} of ${count} files` : ""}…` : `Opening ${name}…`;
}

watch(() => {
  const { draft, answer, faults } = state;
  if (answer.source?.how) described = answer.source;
  const source = described?.how.id === draft.source?.id ? described : null;
  const isAnswered = same(picturesOf(answer.draft?.source), picturesOf(draft.source));
  const opening = isAnswered && answer.source?.fault, marking = isAnswered ? answer.marking : null;
  const isShown = isOfTheDraft(shown), isMarked = isShown && marking?.view === shown.view;
  if (isOfTheDraft(source)) fetchView({ how: source.how, views: source.views, view: draft.view });

  $("#welcome").hidden = state.stage !== "select" || Boolean(draft.source);
  $("#selecting").hidden = state.stage !== "select" || !draft.source;
  set($("#source-name"), { textContent: state.files[draft.source?.id]?.name ?? "" });
  say($("#source-fault"), faults.source || opening);
  say($("#opening"), draft.source && !isShown && (opening || faults.view ? "It can't be shown." : waitingFor(draft.source)));
  say($("#credits"), draft.source && state.example === draft.source.id && setup.example.credits.trim());
  drawViews(source, marking);

  const isSettled = isMarked && isCurrent() && !marking.busy;
  $("#frame").ariaBusy = String(!isSettled);
  // While the next one is being found, the last one stays, faintly, if it is of this very picture.
  const showing = isShown && JSON.stringify(shown);
  if (isMarked && !marking.busy) showImage(frame.overlay, address(marking.overlay)), (frame.overlay.of = showing);
  else if (frame.overlay.of !== showing) showImage(frame.overlay, null), frame.overlay.removeAttribute("src");
  frame.overlay.classList.toggle("outdated", !isSettled);
  const isDrawn = (mark) => mark.view === shown.view && (mark.kind !== "corner" || answer.takes.corners);
  frame.mark(isShown ? draft.marks.filter(isDrawn) : []);
  const note = isMarked && !marking.fault && [marking.note, marking.progress].filter(Boolean).join(" ");
  set($("#frame-note"), { textContent: note || "\u00a0" });
  say($("#frame-fault"), faults.view || (isMarked && marking.fault));

  choose($("#tool"), tool());
  $("#tool [value=corner]").parentNode.hidden = !answer.takes.corners;
  $("#tool [value=aim]").parentNode.hidden = !source?.turns;
  $("#undo").disabled = !isShown || !draft.marks.some((mark) => mark.view === shown.view);
  $("#clear").disabled = !draft.marks.length;
  if ($("#words").of !== draft.source?.id) fill($("#words"), draft.words), ($("#words").of = draft.source?.id);
  fillUnlessTyped($("#words"), draft.words);
});
