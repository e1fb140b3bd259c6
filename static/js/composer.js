// The message box. Its text and files stay, across reloads too, until the server has stored them.

import { Attachments } from "./attachments.js";
import { byId, isSend, isTouch } from "./page.js";

const TYPING_EVERY_MS = 20_000;

export class Composer {
  #field;
  #send;
  #stop;
  #handlers;
  #files;
  #isSending = false;
  #typedAt = -Infinity;

  constructor(form, handlers) {
    this.#field = form.elements.text;
    this.#send = form.elements.send;
    this.#stop = form.elements.stop;
    this.#handlers = handlers;
    const saved = JSON.parse(sessionStorage.getItem(`${this.#draftKey}:files`)) ?? [];
    this.#files = new Attachments(form, saved, () => form.isConnected && this.#changed());
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.send(this.#field.value);
    });
    this.#stop.addEventListener("click", handlers.onStop);
    this.#field.addEventListener("input", () => this.#typed());
    this.#field.addEventListener("keydown", (event) => {
      if (!isSend(event)) return;
      event.preventDefault();
      this.send(this.#field.value);
    });
    // Until now, Enter would have done nothing.
    this.#field.readOnly = false;
    this.#field.value ||= sessionStorage.getItem(this.#draftKey) ?? "";
    this.#changed();
    if (!isTouch()) this.#field.focus();
  }

  // The last reply's. A new message can end a wait for approval, so both buttons show then.
  set status(status) {
    const hadFocus = [this.#send, this.#stop].includes(document.activeElement);
    this.#send.toggleAttribute("hidden", status === "running");
    this.#stop.toggleAttribute("hidden", status !== "running" && status !== "waiting");
    if (hadFocus && !isTouch() && document.activeElement.hidden) this.#field.focus();
  }

  async send(text) {
    if (this.#isSending || this.#send.hidden || !(text.trim() || this.#files.count)) return;
    this.#isSending = true;
    this.#changed();
    // Without a file that was refused meanwhile, the message might make no sense.
    const ids = this.#files.isUploading ? await this.#files.uploaded() : this.#files.ids;
    const canGo = ids && this.#field.isConnected && (text.trim() || ids.length);
    const isStored = canGo && (await this.#handlers.onSend(text, ids));
    this.#isSending = false;
    if (isStored) this.#files.forget(ids);
    // They may have typed on meanwhile.
    if (isStored && this.#field.value.startsWith(text)) this.#field.value = this.#field.value.slice(text.length);
    this.#changed();
    this.focusIfLost();
  }

  focusIfLost() {
    const focused = document.activeElement;
    const isLost = focused === document.body || focused.disabled || focused.matches("[data-suggestion]");
    if (isLost && !isTouch()) this.#field.focus();
  }

  moveDraft(rename) {
    this.#keep("", []);
    rename();
    this.#changed();
  }

  get #draftKey() {
    return `draft:${byId("shell").dataset.user}:${this.#handlers.draftName()}`;
  }

  #typed() {
    this.#changed();
    if (performance.now() - this.#typedAt < TYPING_EVERY_MS) return;
    this.#typedAt = performance.now();
    this.#handlers.onTyping();
  }

  #changed() {
    const { value } = this.#field;
    this.#send.disabled = this.#isSending || !(value.trim() || this.#files.count);
    this.#keep(value, this.#files.saved);
  }

  #keep(text, files) {
    const put = (key, value) => (value ? sessionStorage.setItem(key, value) : sessionStorage.removeItem(key));
    try {
      put(`${this.#draftKey}:files`, files.length && JSON.stringify(files));
      put(this.#draftKey, text);
    } catch {
      // Past the browser's quota, the draft lives in the field alone.
    }
  }
}
