// Back and forward. htmx's own would put back the address that a new chat had before it was saved.

import { byId } from "./page.js";

htmx.config.historyEnabled = false;

document.addEventListener("htmx:pushedIntoHistory", ({ detail }) => history.pushState(null, "", detail.path));

addEventListener("popstate", async () => {
  // A footnote's link changes only what follows the #.
  if (location.pathname === byId("chat").dataset.url && !location.search) return;
  const leaving = byId("chat");
  await htmx.ajax("GET", location.href, { source: leaving, target: leaving, swap: "outerHTML" });
  // The chat is gone, or the server is: let the browser say so.
  if (leaving.isConnected) location.reload();
});
