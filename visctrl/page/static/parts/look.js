// The second step: what the subject should become.

import { $, $$, choose, element, fill, list, say, set, showImage } from "../dom.js";
import { address, latestOnly, picture, setup } from "../server.js";
import { change, isCurrent, state, update, watch } from "../state.js";
import { upload, whenChosen, whenDropped } from "../uploads.js";
import { Clickable, withBox, withMark } from "./clickable.js";

/** The reference whose picture is on the screen. */
let shown;

const chosen = () => state.draft.references[state.reference];

function lookFrom(draft, look) {
  const wanted = { reference: "reference", words: "edit_prompt" }[look];
  const reads = setup.presets.find(({ name }) => name === draft.preset).accepts;
  if (wanted && reads.length && !reads.includes(wanted)) {
    const first = setup.presets.find(({ accepts }) => accepts.includes(wanted)).name;
    draft.preset = look === "words" ? setup.preset_for_words : first;
  }
  if (look === "decal") Object.assign(state, { tool: "corner", stage: "select" });
  else if (draft.look === "decal") state.tool = "point";
  draft.look = look;
  state.faults.look = null;
}

/** Each is an upload of its own, so that a bad one is refused alone. */
export function addReferences(files) {
  change((draft) => {
    const room = setup.most.references - draft.references.length;
    lookFrom(draft, "reference");
    if (files.length > room) state.faults.look = `Only ${setup.most.references} references fit. The rest were left out.`;
    for (const file of files.slice(0, room)) {
      const id = upload({ role: "picture", files: file && [[file[1].name, file[1]]], where: "look" });
      state.reference = draft.references.push({ id, marks: [] }) - 1;
    }
  });
}

/** Put one file in a place of the draft that holds one. */
export function replace(name, role, where, files) {
  const earlier = state.uploads[state.draft[name]] ? null : state.draft[name];
  state.faults[where] = null;
  change((draft) => (draft[name] = upload({ role, files, where, putBack: () => (draft[name] = earlier) })));
}

const loadDecal = (files) => replace("decal", "picture", "look", files.slice(0, 1));
const remark = (edit) => shown === chosen()?.id && change(() => (chosen().marks = edit(chosen().marks)));
const undo = () => remark((marks) => (marks.at(-1)?.kind === "box" ? marks.filter(({ kind }) => kind !== "box") : marks.slice(0, -1)));

const reference = new Clickable($("#reference"), {
  click: (place) => remark((marks) => withMark(marks, { kind: state.referenceTool, view: 0, ...place })),
  drag: (from, to) => (remark((marks) => withBox(marks, 0, from, to)), true),
  undo,
});

const fetchReference = latestOnly(async ({ id, path }) => {
  reference.show(await picture(address(path)));
  update(() => (shown = id));
});

for (const input of $$("#reference-files, #more-references")) whenChosen(input, addReferences);
whenChosen($("#decal-file"), loadDecal);
whenDropped($("#look"), (files) => (state.draft.look === "decal" ? loadDecal : addReferences)(files));
$("#look-kind").onchange = ({ target }) => change((draft) => lookFrom(draft, target.value));
$("#reference-tool").onchange = ({ target }) => update(() => (state.referenceTool = target.value));
$("#undo-reference").onclick = undo;
for (const input of $$("#picker, #colour")) input.oninput = () => change((draft) => (draft.colour = input.value));
$("#edit-prompt").oninput = ({ target }) => change((draft) => (draft.edit_prompt = target.value));

function chip({ id }) {
  const show = () => update(() => (state.reference = state.draft.references.findIndex((each) => each.id === id)));
  const remove = () =>
    change((draft) => {
      draft.references = draft.references.filter((each) => each.id !== id);
      state.reference = Math.max(0, Math.min(state.reference, draft.references.length - 1));
    });
  return element("li", {}, element("button", { onclick: show }), element("button", { onclick: remove }, "✕"));
}

function drawChip({ children: [show, remove] }, { id }, place) {
  const { name } = state.files[id] ?? {};
  set(show, { textContent: name + (state.uploads[id] ? "…" : ""), ariaPressed: String(place === state.reference) });
  set(remove, { ariaLabel: `Remove ${name}` });
}

const palette = element("canvas").getContext("2d");

/** A picker takes only #rrggbb, and a canvas knows every other way to write a colour. */
function asHex(colour) {
  palette.fillStyle = colour;
  return palette.fillStyle;
}

watch(() => {
  const { draft, answer, files } = state, { id, marks } = chosen() ?? {};
  choose($("#look-kind"), draft.look);
  for (const part of $$("[data-look]")) part.hidden = part.dataset.look !== draft.look;

  $("#no-reference").hidden = Boolean(id);
  $("#reference-tools").hidden = $("#reference-list").hidden = !id;
  list($("#reference-list"), draft.references, chip, drawChip);
  if (files[id]?.picture) fetchReference({ id, path: files[id].picture });
  $("#reference").hidden = !id || shown !== id;
  reference.mark(marks ?? []);
  choose($("#reference-tool"), state.referenceTool);
  $("#undo-reference").disabled = !marks?.length;
  const used = id && answer.used?.id === id ? answer.used : { busy: true };
  showImage($("#used"), address(used.picture));
  $("#used").ariaBusy = String(Boolean(used.busy) || !isCurrent());
  set($("#used-note"), { textContent: used.picture ? "This is used" : used.busy ? used.progress || "Looking…" : "" });
  say($("#look-fault"), state.faults.look || used.fault);

  fill($("#colour"), draft.colour);
  if (draft.look === "colour") fill($("#picker"), asHex(draft.colour));
  $("#describing").hidden = draft.look !== "words" && !(answer.takes.words && answer.draft.look === draft.look);
  fill($("#edit-prompt"), draft.edit_prompt);
  showImage($("#decal-picture"), address(files[draft.decal]?.picture));
  set($("#decal-name"), { textContent: files[draft.decal]?.name ?? "Drop a picture here, or choose one" });
});
