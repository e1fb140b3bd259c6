// The chat page. htmx replaces #chat on navigation, and each one is opened afresh.

import { openChat } from "./chat.js";
import "./copy.js";
import "./dialog.js";
import "./footnotes.js";
import "./history.js";
import "./shortcuts.js";
import { markCurrent } from "./sidebar.js";

let current = null;

function openIfNew() {
  const element = document.getElementById("chat");
  if (element !== current?.element) {
    current?.close();
    current = { element, close: openChat(element) };
  }
  markCurrent();
}

document.addEventListener("htmx:afterSettle", openIfNew);
openIfNew();
