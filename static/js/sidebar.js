// The list of chats: a column that collapses on wide screens, and a drawer on narrow ones.

import { place, remove } from "./chat_lists.js";
import "./menu.js";
import { byId, parse } from "./page.js";
import "./search.js";

const shell = byId("shell");
const isDrawer = () => matchMedia("(max-width: 48rem)").matches;

// First in its own list, which may be a closed folder. Returns the row's link either way.
export function putFirst(html) {
  const row = parse(html);
  const link = row.querySelector("a");
  const chat = byId("chat").dataset;
  if (row.id === `row-${chat.id}`) chat.title = link.textContent;
  place(row);
  markCurrent();
  return link;
}

export function removeRow(chatId) {
  remove(byId(`row-${chatId}`));
}

export function markCurrent() {
  const chat = byId("chat").dataset;
  byId("lists").querySelector("[aria-current]")?.removeAttribute("aria-current");
  byId(`row-${chat.id}`)?.querySelector("a").setAttribute("aria-current", "page");
  document.title = `${chat.title || chat.newTitle} · Callboard`;
}

function setDrawer(isOpen) {
  shell.classList.toggle("drawer-open", isOpen);
  byId("chat").inert = isOpen;
}

function toggle() {
  let isShown;
  if (isDrawer()) {
    isShown = !shell.classList.contains("drawer-open");
    setDrawer(isShown);
  } else {
    isShown = !shell.classList.toggle("collapsed");
    // A cookie, so that the server draws the next page this way at once.
    document.cookie = `callboard_sidebar=${isShown ? "open" : "closed"};path=/;max-age=31536000;samesite=lax`;
  }
  byId(isShown ? "sidebar" : "chat").querySelector("[data-toggle-sidebar]").focus();
}

shell.addEventListener("click", ({ target }) => target.closest("[data-toggle-sidebar]") && toggle());
shell.addEventListener("keydown", ({ key }) => key === "Escape" && shell.matches(".drawer-open") && toggle());
shell.addEventListener("htmx:beforeSwap", ({ detail }) => detail.target.id === "chat" && setDrawer(false));
matchMedia("(max-width: 48rem)").addEventListener("change", () => setDrawer(false));
document.addEventListener("chat-changed", ({ detail }) => putFirst(detail.html));
document.addEventListener("chat-deleted", ({ detail }) => removeRow(detail.id));
// Drafts must not outlast the account on a shared computer.
byId("sign-out").addEventListener("submit", () => sessionStorage.clear());
