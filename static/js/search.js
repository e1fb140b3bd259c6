// The search dialog's keys and dates.

import { shortDate } from "./dates.js";
import { moveFocus } from "./menu.js";
import { byId } from "./page.js";

const dialog = byId("dialog");
// What was in the field when Enter was pressed. Its results may still be on their way.
let entered = null;

function openFirstIfEntered() {
  if (entered !== byId("results").firstElementChild.dataset.query) return;
  entered = null;
  byId("results").querySelector("a")?.click();
}

dialog.addEventListener("keydown", (event) => {
  const field = byId("query");
  // Safari ends a composition before its last key arrives, and marks that key with 229.
  if (!field || event.isComposing || event.keyCode === 229) return;
  moveFocus(event, [field, ...byId("results").querySelectorAll("a, button")]);
  if (event.target === field) {
    entered = event.key === "Enter" ? field.value : null;
    if (entered === null) return;
    // Otherwise the key would also press the button that gets the focus back.
    event.preventDefault();
    openFirstIfEntered();
  } else if (/^(\S|Backspace)$/u.test(event.key) && !event.ctrlKey && !event.metaKey) {
    field.focus();
  }
});

dialog.addEventListener("htmx:afterSettle", ({ target }) => {
  for (const time of dialog.querySelectorAll(".hits time:empty")) time.textContent = shortDate(new Date(time.dateTime));
  if (target.id !== "results") return;
  target.scrollTop = 0;
  byId("search-status").textContent = target.firstElementChild.textContent;
  if (!dialog.contains(document.activeElement)) byId("query").focus();
  openFirstIfEntered();
});
dialog.addEventListener("close", () => (entered = null));
