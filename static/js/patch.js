// Applies the patches of a streaming reply. conversations/markdown/patches.py defines them.

import { keepingSelection } from "./selection.js";

// A template parses any fragment, table rows and cells included.
const parser = document.createElement("template");

// A block is laid out and painted whole whenever it changes. So a very long one rests between
// changes, for a time that follows the length of its HTML, and its cost stays level as it grows.
const LONG_BLOCK_CHARACTERS = 12_000;
const CHARACTERS_PER_MS_OF_REST = 140;

export class PatchQueue {
  #container;
  #waiting = [];
  #rest = null;

  add(container, patches) {
    this.#container = container;
    this.#waiting = this.#waiting.concat(patches);
    if (!this.#rest) this.#drawAndRest();
  }

  flush() {
    clearTimeout(this.#rest);
    this.#rest = null;
    if (this.#waiting.length) applyPatches(this.#container, this.#waiting.splice(0));
  }

  #drawAndRest() {
    const length = this.#waiting.length && this.#container.lastElementChild?.outerHTML.length;
    this.flush();
    if (length > LONG_BLOCK_CHARACTERS) this.#rest = setTimeout(() => this.#drawAndRest(), length / CHARACTERS_PER_MS_OF_REST);
  }
}

export function applyPatches(container, patches) {
  const dropsSomething = patches.some(([, , drop]) => drop > 0);
  if (dropsSomething) keepingSelection(container, () => apply(container, patches));
  else apply(container, patches);
}

function apply(container, patches) {
  for (const [path, ...edit] of patches) {
    const [keep, drop, html] = edit.length === 1 ? [0, 0, ...edit] : edit;
    const steps = Array.isArray(path) ? path : Array(path).fill(0);
    const parent = steps.reduce(childFromEnd, container);
    const next = firstOfLast(parent, keep);
    const previous = () => (next ? next.previousSibling : parent.lastChild);
    for (let left = drop; left > 0; ) left -= dropFromEnd(previous(), left);
    insert(parent, previous(), next, html);
    if (next instanceof Text && previous() instanceof Text) parent.normalize();
  }
}

function childFromEnd(parent, steps) {
  let child = parent.lastElementChild;
  for (; steps > 0; steps--) child = child.previousElementSibling;
  return child;
}

function units(node) {
  return node instanceof Text ? node.length : 1;
}

// The node with which the last `count` units begin, or null if there are none.
function firstOfLast(parent, count) {
  let node = null;
  while (count > 0) {
    node = node ? node.previousSibling : parent.lastChild;
    count -= units(node);
  }
  return count < 0 ? node.splitText(-count) : node;
}

// Drops at most `count` units, and returns how many it dropped.
function dropFromEnd(node, count) {
  const size = units(node);
  if (size > count) node.deleteData(size - count, count);
  else node.remove();
  return Math.min(size, count);
}

// Outside a formula, a formula's elements would be parsed as unknown HTML.
function parseFor(parent, html) {
  if (!parent.closest("math")) return (parser.innerHTML = html);
  parser.innerHTML = `<math>${html}</math>`;
  parser.content.replaceChildren(...parser.content.firstChild.childNodes);
}

// Text joins the text node before it, which keeps a selection there.
function insert(parent, previous, next, html) {
  const extendsText = previous instanceof Text;
  if (extendsText && !/[<&]/.test(html)) return previous.appendData(html);
  parseFor(parent, html);
  const first = parser.content.firstChild;
  if (extendsText && first instanceof Text) {
    previous.appendData(first.data);
    first.remove();
  }
  parent.insertBefore(parser.content, next);
}
