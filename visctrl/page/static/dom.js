// Text only ever goes in as text, never as markup.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Writing the same again would make a screen reader repeat it, restart a picture, or move a caret. */
export function set(target, properties) {
  for (const [name, value] of Object.entries(properties)) if (target[name] !== value) target[name] = value;
}

export const say = (target, text) => set(target, { textContent: text || "", hidden: !text });

/** Leaves alone a number that is being typed, such as "0.", or none yet. */
export function fill(input, value) {
  if (input.type === "checkbox") return set(input, { checked: Boolean(value) });
  const isTyped = input.type === "number" && input === document.activeElement && [value, NaN].includes(input.valueAsNumber);
  if (!isTyped) set(input, { value: String(value) });
}

export function choose(group, value) {
  for (const radio of $$("input", group)) radio.checked = radio.value === value;
}

export function showImage(image, address) {
  image.hidden = !address;
  if (address && image.getAttribute("src") !== address) image.src = address;
}

export function showProgress(bar, job) {
  bar.hidden = job?.state !== "running";
  if (job?.share) bar.value = job.share;
  else bar.removeAttribute("value");
}

/** One child for each item, kept from one call to the next so that focus stays. */
export function list(parent, items, make, update) {
  const known = new Map([...parent.children].map((child) => [child.dataset.id, child]));
  for (const [id, child] of known) if (!items.some((item) => item.id === id)) child.remove();
  items.forEach((item, place) => {
    const child = known.get(item.id) ?? make(item);
    child.dataset.id = item.id;
    if (parent.children[place] !== child) parent.insertBefore(child, parent.children[place]);
    update(child, item, place);
  });
}
