// What every module needs of the page around it.

export const byId = (id) => document.getElementById(id);

// Translated by the server.
export const words = byId("words").dataset;

export const isTouch = () => matchMedia("(pointer: coarse)").matches;

export function isSend(event) {
  // Safari ends a composition before its Enter arrives, and marks that key as 229.
  const isComposing = event.isComposing || event.keyCode === 229;
  return event.key === "Enter" && !event.shiftKey && !isComposing && !isTouch();
}

export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content.firstElementChild;
}

export function showProblem(text) {
  Object.assign(byId("problem"), { textContent: text, hidden: !text });
}

export function announce(text) {
  const line = Object.assign(document.createElement("p"), { textContent: text });
  byId("announcer").append(line);
  setTimeout(() => line.remove(), 3000);
}
