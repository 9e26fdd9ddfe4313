// A picture that takes clicks and drags, from a pointer or the keyboard. Places are shares of its sides.

import { element } from "../dom.js";
import { same } from "../state.js";

const DRAG_PIXELS = 6;
const STEP = 0.025, FINE_STEP = 0.004;
const SVG = "http://www.w3.org/2000/svg";
const MOST = { box: 2, corner: 4 };
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const within = (share) => Math.min(1, Math.max(0, share));

/** The marks with one more. One past a whole box, or a whole plane, begins another. */
export function withMark(marks, mark) {
  const isAlike = (each) => each.kind === mark.kind && each.view === mark.view;
  return [...(marks.filter(isAlike).length === MOST[mark.kind] ? marks.filter((each) => !isAlike(each)) : marks), mark];
}

export function withBox(marks, view, from, to) {
  const others = marks.filter((each) => each.kind !== "box" || each.view !== view);
  return [...others, ...[from, to].map((place) => ({ kind: "box", view, ...place }))];
}

export class Clickable {
  /** `on` has `click(place)`, `undo()` and `drag(from, to, isFirst)`, which says whether it took the drag. */
  constructor(root, on) {
    this.root = root;
    this.image = element("img", { alt: "" });
    this.overlay = element("img", { alt: "", className: "overlay", hidden: true });
    this.lines = document.createElementNS(SVG, "svg");
    this.lines.setAttribute("viewBox", "0 0 1 1");
    this.lines.setAttribute("preserveAspectRatio", "none");
    this.dots = element("div", { className: "marks" });
    this.pointer = element("div", { className: "pointer" });
    root.append(this.image, this.overlay, this.lines, this.dots, this.pointer);
    Object.assign(root, { tabIndex: 0, role: "application" });
    root.setAttribute("aria-describedby", "keys");
    this.#point({ x: 0.5, y: 0.5 });
    root.addEventListener("pointerdown", (event) => event.button === 0 && this.#press(event, on));
    root.addEventListener("keydown", (event) => this.#key(event, on) && event.preventDefault());
  }

  show(image) {
    this.image.replaceWith((this.image = image));
    this.root.style.setProperty("--shape", image.naturalWidth / image.naturalHeight);
  }

  mark(marks) {
    if (same(marks, this.marks)) return;
    this.marks = structuredClone(marks);
    this.dots.replaceChildren(...marks.map((mark) => placed(element("i", { className: `dot ${mark.kind}` }), mark)));
    const [from, to] = marks.filter((mark) => mark.kind === "box");
    const box = to ? [from, { x: to.x, y: from.y }, to, { x: from.x, y: to.y }] : [];
    this.lines.replaceChildren(...[box, marks.filter((mark) => mark.kind === "corner")].map(polygon));
  }

  #press(down, on) {
    const placeOf = ({ clientX, clientY }) => {
      const { left, top, width, height } = this.root.getBoundingClientRect();
      return { x: within((clientX - left) / width), y: within((clientY - top) / height) };
    };
    const from = placeOf(down), over = new AbortController();
    const listen = (type, listener) => this.root.addEventListener(type, listener, { signal: over.signal });
    let isDrag = false;
    this.root.setPointerCapture(down.pointerId);
    listen("pointermove", (event) => {
      const isFar = Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > DRAG_PIXELS;
      if (isDrag || isFar) isDrag = on.drag(from, placeOf(event), !isDrag);
    });
    listen("pointerup", () => (over.abort(), isDrag || on.click(this.#point(from))));
    listen("pointercancel", () => over.abort());
  }

  #key({ key, shiftKey }, on) {
    if (ARROWS[key]) {
      const [x, y] = ARROWS[key].map((way) => way * (shiftKey ? FINE_STEP : STEP));
      this.#point({ x: within(this.place.x + x), y: within(this.place.y + y) });
    } else if (key === "Enter" || key === " ") on.click(this.place);
    else if (key === "Backspace") on.undo();
    else return false;
    return true;
  }

  #point(place) {
    placed(this.pointer, place);
    return (this.place = place);
  }
}

function placed(target, { x, y }) {
  Object.assign(target.style, { left: `${100 * x}%`, top: `${100 * y}%` });
  return target;
}

function polygon(places) {
  const made = document.createElementNS(SVG, "polygon");
  made.setAttribute("points", places.map(({ x, y }) => `${x},${y}`).join(" "));
  return made;
}
