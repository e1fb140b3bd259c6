// Copies a link that was just issued. Plain HTTP has no navigator.clipboard.
document.getElementById("copy-link")?.addEventListener("click", () => {
  document.getElementById("issued-link").select();
  const copied = document.execCommand("copy");
  document.getElementById("copy-status").textContent = copied ? "Copied" : "Could not copy";
});
