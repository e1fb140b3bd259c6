// One open chat: joins its socket to the thread, the composer and the buttons in replies.

import { watchActions } from "./actions.js";
import { Composer } from "./composer.js";
import { Gaps } from "./gaps.js";
import { byId, showProblem, words } from "./page.js";
import { PickedTools } from "./picked_tools.js";
import { Scroller } from "./scroller.js";
import { putFirst, removeRow } from "./sidebar.js";
import { ChatSocket, TooLong } from "./socket.js";
import { Thread } from "./thread.js";

const SIGNED_OUT = 4401;

// Returns the function that closes it.
export function openChat(element) {
  const closing = new AbortController();
  const model = () => byId("model")?.value;
  const isEmpty = () => element.classList.contains("empty");
  const thread = new Thread(byId("thread"));
  const scroller = new Scroller(byId("thread"), byId("latest"), closing.signal);
  const picked = new PickedTools(byId("picked"), closing.signal);
  const gaps = new Gaps(byId("thread"), element.dataset.url, closing.signal);
  // Until the first message has stored the chat, its settings live here.
  let settings = {};
  const composer = new Composer(byId("composer"), {
    draftName: () => (isEmpty() ? "new" : element.dataset.id),
    onSend(text, attachments) {
      const setup = isEmpty() ? { assistant: element.dataset.assistant || null, settings } : {};
      return ask({ type: "send", text, attachments, picked_tools: picked.names, ...setup });
    },
    onStop: () => act({ type: "stop", reply: thread.lastReplyId }),
    onTyping: () => socket.tell({ type: "typing", model: model() }),
  });
  const socket = new ChatSocket({
    address: () => element.dataset.socket + thread.query,
    onConnection: (isUp) => (byId("offline").hidden = isUp),
    onChange(kind, first, second) {
      if (kind === "chat") return showAsSaved(putFirst(first));
      thread[kind](first, second);
      if (kind !== "put") return;
      composer.status = thread.status;
      if (first === "messages") gaps.watch();
    },
    onEnd(code) {
      // The page leads to sign-in, unless this browser has a new session, as after a new password.
      if (code === SIGNED_OUT) return location.reload();
      removeRow(element.dataset.id);
      composer.moveDraft(() => element.classList.add("empty"));
      byId("new-chat").click();
    },
  });

  // Resolves to whether the server took the action.
  async function act(action) {
    showProblem("");
    try {
      await socket.act(action);
      return true;
    } catch (refusal) {
      showProblem(refusal instanceof TooLong ? words.tooLong : refusal.message);
      return false;
    }
  }

  async function ask(action) {
    scroller.follow();
    const isTaken = await act({ model: model(), ...action });
    composer.focusIfLost();
    return isTaken;
  }

  // Switch to another version of a message, with its buttons where the old one's were.
  async function show(id, direction) {
    const button = document.activeElement.closest("[data-action]");
    const top = button?.getBoundingClientRect().top;
    if (!(await act({ type: "show", message: id }))) return;
    const buttons = [...(byId(`m-${id}`)?.querySelectorAll(".versions :enabled") ?? [])];
    const same = buttons.find((each) => each.dataset.action === direction) ?? buttons[0];
    if (!same) return;
    same.focus({ preventScroll: true });
    scroller.holdAt(same, top);
  }

  // A search result. One on another branch is there once the chat has switched to it.
  async function goTo(id) {
    const message = byId(`m-${id}`);
    if (message) {
      message.classList.add("found");
      // Or a reload would come back to this branch.
      history.replaceState(null, "", element.dataset.url);
      return scroller.holdAt(message);
    }
    if (await act({ type: "show", message: id })) htmx.ajax("GET", location.href, { target: element, swap: "outerHTML" });
  }

  function regenerate(reply, name = model()) {
    if (name) byId("model").value = name;
    return ask({ type: "regenerate", reply });
  }

  async function actOnce(buttons, action) {
    for (const button of buttons) button.disabled = true;
    await act(action);
    for (const button of buttons) button.disabled = false;
    composer.focusIfLost();
  }

  function showAsSaved(link) {
    if (!isEmpty()) return;
    composer.moveDraft(() => element.classList.remove("empty"));
    history.replaceState(null, "", link.href);
  }

  element.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    const { choice, resume, suggestion } = button?.dataset ?? {};
    if (choice) {
      const call = button.closest("[data-call]").dataset.call;
      actOnce([...button.parentElement.children], { type: "decide", call, choice });
    } else if (resume !== undefined) {
      actOnce([button], { type: "resume", model: model(), version: button.closest("footer").dataset.version });
    } else if (suggestion !== undefined) {
      composer.send(button.textContent);
    }
  });

  const listen = (type, handler) => document.addEventListener(type, handler, { signal: closing.signal });
  listen("click", ({ target }) => target.dataset.regenerate && regenerate(target.dataset.regenerate, target.value));
  listen("close-dialog", ({ target }) => {
    if (target.id === "chat-settings") settings = Object.fromEntries(new FormData(target));
  });
  listen("htmx:configRequest", ({ target, detail }) => {
    if (target.id === "open-settings" && isEmpty()) Object.assign(detail.parameters, settings);
  });
  const edit = (replaces, text) => ask({ type: "send", text, replaces, picked_tools: picked.names });
  watchActions(byId("thread"), { edit, regenerate, show });
  if (element.dataset.target) goTo(element.dataset.target);

  composer.status = thread.status;
  return () => {
    closing.abort();
    socket.close();
  };
}
