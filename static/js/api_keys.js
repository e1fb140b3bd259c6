// The page of API keys.

const secret = document.getElementById("secret");
if (secret) {
  // A reload would otherwise send the form again, and make a second key.
  history.replaceState(null, "", location.href);
  secret.select();
  document.getElementById("copy-secret").addEventListener("click", ({ target }) => {
    secret.select();
    // navigator.clipboard is missing on plain HTTP.
    if (document.execCommand("copy")) target.textContent = target.dataset.copied;
  });
}

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
