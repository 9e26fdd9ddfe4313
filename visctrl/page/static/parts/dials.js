// The third step's settings. The server says which of them count, and what the preset sets them to.

import { $, $$, element, fill, say, set } from "../dom.js";
import { setup } from "../server.js";
import { change, isCurrent, jobNamed, state, watch } from "../state.js";
import { whenChosen } from "../uploads.js";
import { replace } from "./look.js";

const options = (names) => names.map((name) => element("option", { value: name }, name));
const controlsOf = (row) => $$("input, select", row);

$("#preset").append(...options(setup.presets.map(({ name }) => name)));
$("[data-dial=transfer] select").append(...options(setup.transfers));
$("#splat-format").append(...options(setup.splat_formats));

function valueOf(control) {
  if (control.type === "checkbox") return control.checked;
  if (!["number", "range"].includes(control.type)) return control.value;
  return Number.isFinite(control.valueAsNumber) ? control.valueAsNumber : undefined;
}

for (const row of $$("[data-dial]")) {
  const name = row.dataset.dial, label = $("label", row), [first, second] = controlsOf(row);
  label.htmlFor = first.id = `dial-${name}`;
  if (second) second.ariaLabel = `${label.textContent} as a number`;
  // The first screen has no room for help.
  const help = element("p", { id: `about-${name}`, className: row.closest("#more") ? "help" : "unseen" }, setup.about[name]);
  row.append(help);
  label.title = setup.about[name];
  for (const control of controlsOf(row)) {
    control.setAttribute("aria-describedby", help.id);
    control.oninput = () => change((draft) => (draft.dials[name] = valueOf(control)));
  }
}

$("#preset").onchange = ({ target }) => change((draft) => (draft.preset = target.value));
$("#save-passes").onchange = ({ target }) => change((draft) => (draft.save_passes = target.checked));
$("#splat-format").onchange = ({ target }) => change((draft) => (draft.splat_format = target.value || null));
whenChosen($("#keep-mask-file"), (files) => replace("keep_mask", "mask", "keepMask", files));
$("#no-keep-mask").onclick = () => change((draft) => (draft.keep_mask = null));

watch(() => {
  const { draft, answer } = state;
  $("#presets").hidden = !answer.takes.preset;
  setup.presets.forEach(({ name, about }, place) => {
    const said = answer.presets[name]?.fault ? "unavailable" : about;
    set($("#preset").options[place], { textContent: said ? `${name}: ${said}` : name });
  });
  fill($("#preset"), draft.preset);
  const { fault, note } = answer.presets[answer.takes.preset ? draft.preset : draft.look === "colour" && "light"] ?? {};
  say($("#preset-note"), fault || note);
  $("#preset-note").className = fault ? "fault" : "help";

  for (const row of $$("[data-dial]")) {
    const name = row.dataset.dial, isEcho = !isCurrent() && answer.draft?.dials[name] !== undefined;
    row.hidden = !(name in answer.dials);
    // An answer to an earlier draft may still hold a value that has since been taken back.
    const value = draft.dials[name] ?? (isEcho ? undefined : answer.dials[name]);
    if (value !== undefined) for (const control of controlsOf(row)) fill(control, value);
  }
  const viewed = jobNamed(state.viewed);
  const wasChosen = viewed?.transfer && viewed.key === answer.key && answer.dials.transfer === "auto";
  set($("[data-dial=transfer] option"), { textContent: wasChosen ? `auto: ${viewed.transfer} was chosen` : "auto" });

  set($("#keep-mask-name"), { textContent: state.files[draft.keep_mask]?.name ?? "Choose a mask" });
  $("#no-keep-mask").hidden = !draft.keep_mask;
  say($("#keep-mask-fault"), state.faults.keepMask);
  fill($("#save-passes"), draft.save_passes);
  $("#formats").hidden = answer.source?.kind !== "scene";
  fill($("#splat-format"), draft.splat_format ?? "");
});
