// The one menu that a row's "More" button fills and opens.

import { byId } from "./page.js";

const GAP = 4;
const menu = byId("menu");
let opener = null;

export function moveFocus(event, elements) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  elements.at((elements.indexOf(document.activeElement) + step) % elements.length).focus();
}

function close() {
  menu.togglePopover(false);
  opener.focus();
}

menu.addEventListener("htmx:afterSwap", ({ target, detail }) => {
  if (target !== menu) return;
  opener = detail.requestConfig.elt;
  opener.setAttribute("aria-expanded", "true");
  menu.togglePopover(true);
  const { left, top, bottom } = opener.getBoundingClientRect();
  const fitsBelow = bottom + menu.offsetHeight + 2 * GAP < innerHeight;
  menu.style.top = `${Math.max(GAP, fitsBelow ? bottom + GAP : top - menu.offsetHeight - GAP)}px`;
  menu.style.left = `${Math.max(GAP, Math.min(left, innerWidth - menu.offsetWidth - GAP))}px`;
  menu.querySelector("[role=menuitem]").focus();
});
menu.addEventListener("beforetoggle", ({ newState }) => newState === "closed" && opener.removeAttribute("aria-expanded"));
menu.addEventListener("click", ({ target }) => target.closest("[role=menuitem]") && close());
menu.addEventListener("keydown", (event) => {
  moveFocus(event, [...menu.querySelectorAll("[role=menuitem]")]);
  if (event.key !== "Escape" && event.key !== "Tab") return;
  // The drawer would close too.
  event.stopPropagation();
  close();
});
