// Gradio drops the folders of uploaded files, and a capture needs them. Write each path into its file's name.
const named = (file, path) => new File([file], path.replace(/^\//, "").replaceAll("/", "%2F"));

function fill(input, files) {
  const list = new DataTransfer();
  files.forEach((file) => list.items.add(file));
  input.files = list.files;
}

async function filesIn(entry) {
  if (entry.isFile) return [named(await new Promise((done) => entry.file(done)), entry.fullPath)];
  const reader = entry.createReader();
  const files = [];
  for (let some; (some = await new Promise((done) => reader.readEntries(done))).length; ) {
    for (const each of some) files.push(...(await filesIn(each)));
  }
  return files;
}

// Both listen in the capture phase, ahead of Gradio.
document.addEventListener("change", ({ target }) => {
  if (target.webkitdirectory) fill(target, [...target.files].map((f) => named(f, f.webkitRelativePath || f.name)));
}, true);

document.addEventListener("drop", async (event) => {
  const entry = event.dataTransfer.items[0]?.webkitGetAsEntry();
  if (!entry?.isDirectory || !event.target.closest("#source")) return;
  event.preventDefault();
  event.stopPropagation();
  const input = [...document.querySelectorAll("input")].find((each) => each.webkitdirectory);
  fill(input, await filesIn(entry));
  input.dispatchEvent(new Event("change", { bubbles: true }));
}, true);
