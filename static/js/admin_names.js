// Accessible names that Django's own admin leaves out.

addEventListener("load", () => {
  document.getElementById("searchbar")?.setAttribute("aria-label", document.querySelector("#changelist-search [type=submit]").value);
  // Django's lists of choices are built in an earlier listener.
  for (const hint of document.querySelectorAll("span.help-tooltip")) hint.role = "img";
});
