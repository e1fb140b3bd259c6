// The messages on the page, and the server's changes to them.

import { announce, byId, parse } from "./page.js";
import { PatchQueue } from "./patch.js";
import { keepingSelection } from "./selection.js";

export class Thread {
  #element;
  #patches = new PatchQueue();

  constructor(element) {
    this.#element = element;
  }

  get status() {
    return this.#lastReply?.lastElementChild.dataset.status;
  }

  get lastReplyId() {
    return this.#lastReply?.id.slice(2);
  }

  // Tells the server what is here already.
  get query() {
    const reply = this.#lastReply;
    if (!reply) return "";
    return `?last=${this.lastReplyId}&depth=${reply.dataset.depth}&version=${reply.lastElementChild.dataset.version}`;
  }

  cut(depth) {
    const messages = byId("messages");
    while (messages.lastElementChild?.dataset.depth >= depth) messages.lastElementChild.remove();
    const last = messages.lastElementChild;
    if (last?.dataset.before > depth) last.dataset.before = depth;
  }

  put(parentId, html) {
    this.#patches.flush();
    this.#lastReply?.classList.remove("writing");
    const element = parse(html);
    const old = byId(element.id);
    const hadFocus = old && document.activeElement.matches("summary") && old.contains(document.activeElement);
    if (old) {
      keepOpen(old, element);
      const replace = () => old.replaceWith(element);
      // These come again whole after a reconnect or Continue, and begin with the same text.
      if (old.matches(".reply, .markdown")) keepingSelection(old.parentElement, replace);
      else replace();
    } else {
      byId(parentId).append(element);
    }
    if (hadFocus) element.querySelector("summary")?.focus({ preventScroll: true });
    const news = element.dataset.announce ?? element.lastElementChild?.dataset.announce;
    if (news && news !== old?.dataset.announce) announce(news);
  }

  remove(id) {
    byId(id)?.remove();
  }

  text(patches) {
    this.#patches.add(this.#lastPart, patches);
    this.#lastReply.classList.toggle("writing", true);
  }

  thinking(text) {
    this.#lastPart.lastElementChild.lastChild.appendData(text);
  }

  get #lastReply() {
    const last = this.#element.firstElementChild.lastElementChild;
    return last?.matches(".reply") ? last : null;
  }

  get #lastPart() {
    return this.#lastReply.lastElementChild.previousElementSibling.lastElementChild;
  }
}

function keepOpen(old, element) {
  const folds = (root) => (root.matches("details") ? [root] : [...root.querySelectorAll("details")]);
  const owner = (fold) => fold.closest("[id]").id;
  const open = new Set(folds(old).filter((fold) => fold.open).map(owner));
  for (const fold of folds(element)) fold.open = open.has(owner(fold));
}
