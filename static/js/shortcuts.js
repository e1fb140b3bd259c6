// Keyboard shortcuts. templates/chat/shortcuts.html lists them.

import { byId } from "./page.js";

const dialog = byId("dialog");
const field = () => byId("composer").elements.text;

function showList() {
  dialog.replaceChildren(byId("shortcuts").content.cloneNode(true));
  dialog.showModal();
}

const SHORTCUTS = {
  "Ctrl k": () => byId("open-search").click(),
  "Ctrl Shift o": () => byId("new-chat").click(),
  "Ctrl Shift s": () => document.querySelector("[data-toggle-sidebar]").click(),
  "Ctrl /": showList,
  // Many layouts need Shift for a slash.
  "Ctrl Shift /": showList,
  "Shift escape": () => field().focus(),
};
const IN_THE_MESSAGE_BOX = {
  escape: () => (byId("stop").hidden ? null : byId("stop")),
  arrowup: () => (field().value ? null : [...document.querySelectorAll('[data-action="edit"]')].at(-1)),
};

document.addEventListener("keydown", (event) => {
  if (event.isComposing || event.altKey || event.defaultPrevented || dialog.open) return;
  const keys = [(event.ctrlKey || event.metaKey) && "Ctrl", event.shiftKey && "Shift", event.key?.toLowerCase()];
  const name = keys.filter(Boolean).join(" ");
  const button = event.target === field() && IN_THE_MESSAGE_BOX[name]?.();
  if (!(button || SHORTCUTS[name])) return;
  event.preventDefault();
  if (button) button.click();
  else SHORTCUTS[name]();
});
document.addEventListener("click", ({ target }) => {
  target.closest(".item")?.closest("#chat-menu")?.hidePopover();
  if (target.closest("[data-shortcuts]")) showList();
});
