// A footnote's mark leads to its note. They have no ids, which would clash between replies.

document.addEventListener("click", ({ target }) => {
  const mark = target.closest("button.footnote-mark");
  const note = mark?.closest(".markdown").querySelector(".footnotes > ol").children[mark.value - 1];
  if (!note) return;
  note.tabIndex = -1;
  note.addEventListener("blur", () => note.removeAttribute("tabindex"), { once: true });
  note.focus();
});
