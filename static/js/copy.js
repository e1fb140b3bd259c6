// Copying a message or a code block.

import { announce, words } from "./page.js";

// navigator.clipboard is missing on plain HTTP, while this works everywhere.
function copy(text) {
  const supply = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", supply);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", supply);
  return isCopied;
}

export function copyFor(button, text) {
  // Safari copies only while something is selected.
  getSelection().selectAllChildren(button.parentElement.parentElement);
  const isCopied = copy(text);
  getSelection().removeAllRanges();
  // An attribute, because a streaming reply's patches count on its text.
  button.dataset.outcome = isCopied ? words.copied : words.notCopied;
  announce(button.dataset.outcome);
  setTimeout(() => delete button.dataset.outcome, 1500);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button.copy-code");
  if (button) copyFor(button, button.closest(".code-block").querySelector("pre").textContent.replace(/\n$/, ""));
});
