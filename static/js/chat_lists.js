// Keeps each chat's row in its list, newest first, and the main list under its date headings.

import { dateGroup } from "./dates.js";
import { byId } from "./page.js";

const lists = byId("lists");
const itemsOf = (list) => [...(list?.querySelectorAll("li") ?? [])];

// A row that belongs past what has loaded is left out: it comes with its page.
export function place(row) {
  const hadFocus = byId(row.id)?.contains(document.activeElement);
  const neighbour = neighbourOf(byId(row.id));
  byId(row.id)?.remove();
  const list = byId(row.dataset.list);
  const items = itemsOf(list);
  const next = items.find(({ dataset }) => dataset.order <= row.dataset.order);
  if (next) next.before(row);
  else if (!items.at(-1)?.matches(".rest")) (items.at(-1)?.parentElement ?? list)?.append(row);
  if (row.isConnected) htmx.process(row);
  groupByDate();
  if (hadFocus) focusFirstShown(row.querySelector("button"), neighbour);
}

export function remove(row) {
  const hadFocus = row?.contains(document.activeElement);
  const neighbour = neighbourOf(row);
  row?.remove();
  groupByDate();
  if (hadFocus) focusFirstShown(neighbour);
}

function neighbourOf(row) {
  return (row?.nextElementSibling ?? row?.previousElementSibling)?.querySelector("a");
}

function focusFirstShown(...elements) {
  [...elements, byId("new-folder")].find((element) => element?.offsetParent)?.focus();
}

// Moves only the rows that are out of place, since a moved row loses the focus.
function groupByDate() {
  const chats = byId("chats");
  let list, previous;
  for (const item of itemsOf(chats)) {
    const name = dateGroup(new Date(item.dataset.order.split(" ")[0]));
    if (name !== list?.dataset.name) {
      list = [...chats.querySelectorAll("ul")].find(({ dataset }) => dataset.name === name) ?? newGroup(name, list);
      previous = null;
    }
    if (item.parentElement !== list) previous ? previous.after(item) : list.prepend(item);
    previous = item;
  }
  for (const empty of chats.querySelectorAll("section:not(:has(li))")) empty.remove();
}

function newGroup(name, previousList) {
  const [section, heading, list] = ["section", "h2", "ul"].map((tag) => document.createElement(tag));
  heading.textContent = list.dataset.name = name;
  section.append(heading, list);
  previousList ? previousList.parentElement.after(section) : byId("chats").prepend(section);
  return list;
}

// A chat that another tab has moved arrives a second time, in its new list.
lists.addEventListener("htmx:load", ({ target }) => {
  if (!target.matches(".row")) return;
  for (const row of lists.querySelectorAll(`[id="${target.id}"]`)) if (row !== target) row.remove();
});

// A change to the folders redraws all lists.
let openFolders = [];
lists.addEventListener("htmx:beforeSwap", () => (openFolders = [...lists.querySelectorAll("[open] > ul")].map(({ id }) => id)));
lists.addEventListener("htmx:afterSettle", ({ target }) => {
  groupByDate();
  if (target !== lists) return;
  if (!lists.contains(document.activeElement)) focusFirstShown(lists.querySelector("[open] > summary"));
  for (const id of openFolders) byId(id)?.parentElement.setAttribute("open", "");
});
// Midnight may have passed.
document.addEventListener("visibilitychange", groupByDate);
groupByDate();
