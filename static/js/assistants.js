// The form for an assistant: choosing among hundreds of tools, and saving once.

const [form, filter, list, count, saving] = ["assistant", "tool-filter", "tool-list", "tool-count", "saving"].map((id) =>
  document.getElementById(id),
);
const rows = [...list.children];
const box = (row) => row.querySelector("input");
const shown = () => rows.filter((row) => !row.hidden);

function tally() {
  const ticked = rows.filter((row) => box(row).checked);
  const figures = { ticked: ticked.length, shown: shown().length, all: rows.length };
  count.textContent = count.dataset.text.replace(/\{(\w+)\}/g, (_, name) => figures[name]);
  stopAt(shown().find((row) => row.contains(document.activeElement)) ?? shown()[0]);
}

// The list is one stop for Tab, and the arrow keys move within it.
function stopAt(current) {
  for (const row of rows) box(row).tabIndex = row === current ? 0 : -1;
}

list.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const next = shown()[shown().indexOf(event.target.closest("li")) + step];
  if (next) box(next).focus();
});
list.addEventListener("focusin", ({ target }) => stopAt(target.closest("li") ?? shown()[0]));
list.addEventListener("change", tally);

filter.addEventListener("input", () => {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const row of rows) row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
  tally();
});
filter.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());

form.addEventListener("click", ({ target }) => {
  if (!target.dataset.tick) return;
  for (const row of shown()) box(row).checked = target.dataset.tick === "on";
  tally();
});
form.addEventListener("formdata", ({ formData }) => formData.set("tools", formData.getAll("tools").join(" ")));
// The browser can't point at a wrong value in a closed fold.
form.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);

// Reading files takes a while, and a second press would make a second assistant.
const save = form.querySelector(".primary");
form.addEventListener("submit", () => {
  save.disabled = true;
  if (form.elements.documents.files.length) saving.textContent = saving.dataset.reading;
});
function ready() {
  save.disabled = false;
  saving.textContent = "";
  tally();
}
addEventListener("pageshow", ready);
ready();
