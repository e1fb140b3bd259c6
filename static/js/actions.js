// The buttons under a message.

import { copyFor } from "./copy.js";
import { byId, isSend, showProblem, words } from "./page.js";

// `chat` does what goes over the socket: edit, regenerate and show.
export function watchActions(thread, chat) {
  const actions = {
    async copy(button, article) {
      const text = article.querySelector(".question")?.textContent;
      copyFor(button, text ?? (await (await request(article, "source")).text()));
    },
    edit: (button, article) => edit(article, chat),
    regenerate: (button, article) => chat.regenerate(idOf(article)),
    good: (button, article) => rate(button, article, 1),
    bad: (button, article) => rate(button, article, -1),
    cost: (button, article) => htmx.ajax("GET", address(article, "cost"), "#dialog"),
    models: (button, article) => htmx.ajax("GET", address(article, "models"), "#dialog"),
    previous: (button) => chat.show(button.dataset.to, "previous"),
    next: (button) => chat.show(button.dataset.to, "next"),
  };
  thread.addEventListener("click", async ({ target }) => {
    const button = target.closest("[data-action]");
    try {
      await actions[button?.dataset.action]?.(button, button.closest("article"));
    } catch {
      showProblem(words.requestFailed);
    }
  });
}

const idOf = (article) => article.id.slice(2);
const address = (article, name) => `/replies/${idOf(article)}/${name}/`;

async function request(article, name, options) {
  const response = await fetch(address(article, name), { ...options, redirect: "error" });
  if (!response.ok) throw new Error(response.statusText);
  return response;
}

async function rate(button, article, rating) {
  const isSet = button.ariaPressed !== "true";
  const headers = JSON.parse(document.body.getAttribute("hx-headers"));
  await request(article, "rating", { method: "POST", headers, body: new URLSearchParams({ rating: isSet ? rating : 0 }) });
  for (const each of button.parentElement.querySelectorAll("[aria-pressed]")) each.ariaPressed = isSet && each === button;
}

function edit(article, chat) {
  if (article.querySelector(".editor")) return;
  const form = byId("editor").content.firstElementChild.cloneNode(true);
  const { text, cancel } = form.elements;
  text.value = article.querySelector(".question").textContent;
  article.append(form);
  text.focus();
  cancel.addEventListener("click", () => {
    form.remove();
    article.querySelector('[data-action="edit"]').focus();
  });
  text.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !event.isComposing) cancel.click();
    else if (isSend(event)) form.requestSubmit();
    else return;
    event.preventDefault();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = true;
    await chat.edit(idOf(article), text.value);
    form.ariaBusy = null;
  });
}
