// Every run that the server knows of, whichever tab asked for it.

import { $, list, say, set, showImage, showProgress } from "../dom.js";
import { address, setup } from "../server.js";
import { state, update, watch } from "../state.js";
import { cancel } from "../syncing.js";
import { inWords } from "./running.js";
import { labelOf, titleOf } from "./viewer.js";

function card({ id }) {
  const made = $("#card").content.firstElementChild.cloneNode(true);
  $(".stop", made).onclick = () => cancel(id);
  $(".open", made).onclick = () => {
    update(() => Object.assign(state, { viewed: id, stage: "result" }));
    $("#source").scrollIntoView({ block: "nearest" });
  };
  return made;
}

function drawCard(made, job) {
  $(".open", made).disabled = job.state !== "done";
  showImage($("img", made), address(job.thumbnail));
  say($("strong", made), titleOf(job));
  say($(".inputs", made), labelOf(job));
  showProgress($("progress", made), job);
  set($(".state", made), { textContent: inWords(job), className: `state ${job.fault ? "fault" : "help"}` });
  set($("a", made), { hidden: !job.download, href: address(job.download ?? "/"), ariaLabel: `Download ${job.name}` });
  $(".stop", made).hidden = job.state !== "running";
}

$("#folder").textContent = setup.folder;

watch(() => {
  // A slow preview holds up the queue, so it can be cancelled from any tab.
  const listed = state.answer.jobs.filter((job) => !job.is_preview || (job.state === "running" && !job.is_quick));
  list($("#cards"), listed, card, drawCard);
});
