// The import form. A file over the limit is refused before it is uploaded.

const form = document.getElementById("import");
const problem = document.getElementById("import-problem");
const button = form.querySelector("button");
const label = button.textContent;

form.addEventListener("submit", (event) => {
  const isTooBig = form.elements.export.files[0].size > Number(form.dataset.mostBytes);
  Object.assign(problem, { textContent: isTooBig ? form.dataset.tooBig : "", hidden: !isTooBig });
  if (isTooBig) event.preventDefault();
  else button.textContent = form.dataset.sending;
});

// Going back shows the page as it was left.
addEventListener("pageshow", () => (button.textContent = label));
