// Back and forward. htmx's own would put back the address that a new chat had before it was saved.

import { byId } from "./page.js";

htmx.config.historyEnabled = false;

document.addEventListener("htmx:pushedIntoHistory", ({ detail }) => history.pushState(null, "", detail.path));

async function showAddress() {
  const leaving = byId("chat");
  if (location.pathname === leaving.dataset.url && !location.search) return;
  await htmx.ajax("GET", location.href, { source: leaving, target: leaving, swap: "outerHTML" }).catch(() => null);
  // The chat is gone, or the server is: let the browser say so.
  if (leaving.isConnected) location.reload();
}

// One at a time, so that quick steps end on the chat that the address names.
let steps = Promise.resolve();
addEventListener("popstate", () => (steps = steps.then(showAddress)));
