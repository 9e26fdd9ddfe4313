import { $, say } from "./dom.js";
import "./parts/source.js";
import "./parts/look.js";
import "./parts/dials.js";
import "./parts/running.js";
import "./parts/viewer.js";
import "./parts/results.js";
import { setup } from "./server.js";
import { state, update, watch } from "./state.js";
import { keepInStep } from "./syncing.js";

watch(() => {
  say($("#connection"), state.faults.connection);
  $("main").hidden = false;
});
update(() => (state.draft.preset ??= setup.presets[0].name));
keepInStep();
