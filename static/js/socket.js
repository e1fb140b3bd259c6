// A chat's connection. conversations/web/live/frames.py describes the protocol.

const FINAL_CODES = [4401, 4404];
// The server drops the connection on anything past 1 MiB.
const MOST_BYTES = 1_000_000;
const PATIENCE_MS = 20_000;
const LONGEST_WAIT_MS = 4000;

// crypto.randomUUID is missing on plain HTTP.
function newId() {
  const hex = Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0"));
  return hex.join("").replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

export class TooLong extends Error {}

export class ChatSocket {
  #socket;
  #handlers;
  #unanswered = new Map();
  #failures = 0;
  #timer;

  constructor(handlers) {
    this.#handlers = handlers;
    this.#connect();
  }

  // Resolves once the server has taken the action, however many connections that takes.
  act(action) {
    const id = newId();
    const time_zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    const text = JSON.stringify({ ...action, id, time_zone });
    return new Promise((resolve, reject) => {
      if (new Blob([text]).size > MOST_BYTES) throw new TooLong();
      this.#unanswered.set(id, { text, resolve, reject });
      this.#deliver(id);
    });
  }

  tell(message) {
    if (this.#isOpen) this.#socket.send(JSON.stringify(message));
  }

  close() {
    clearTimeout(this.#timer);
    this.#socket.onclose = this.#socket.onmessage = this.#socket.onopen = null;
    this.#socket.close();
  }

  get #isOpen() {
    return this.#socket.readyState === WebSocket.OPEN;
  }

  #connect() {
    const url = new URL(this.#handlers.address(), location.href);
    url.protocol = url.protocol.replace("http", "ws");
    let expected = 1;
    this.#socket = new WebSocket(url);
    this.#socket.onopen = () => this.#unanswered.forEach((_, id) => this.#deliver(id));
    this.#socket.onclose = ({ code }) => (FINAL_CODES.includes(code) ? this.#handlers.onEnd(code) : this.#reconnect());
    this.#socket.onmessage = ({ data }) => {
      const [number, ...changes] = JSON.parse(data);
      if (number !== expected++) return this.#reconnect();
      if (number === 1) {
        this.#failures = 0;
        this.#handlers.onConnection(true);
      }
      for (const change of changes) this.#take(...change);
    };
  }

  #reconnect() {
    this.close();
    // The first attempt is quick and silent, since most breaks are a moment long.
    if (this.#failures) this.#handlers.onConnection(false);
    const wait = Math.min(LONGEST_WAIT_MS, 200 * 2 ** this.#failures++);
    this.#timer = setTimeout(() => this.#connect(), wait * (0.5 + Math.random() / 2));
  }

  #deliver(id) {
    if (!this.#isOpen) return;
    const socket = this.#socket;
    socket.send(this.#unanswered.get(id).text);
    // A connection can die without closing, as when a laptop changes networks.
    setTimeout(() => {
      if (this.#unanswered.has(id) && socket.readyState === WebSocket.OPEN) this.#reconnect();
    }, PATIENCE_MS);
  }

  #take(kind, first, second) {
    if (kind === "receipt") return this.tell({ type: "receipt", token: first });
    if (kind !== "ok" && kind !== "refused") return this.#handlers.onChange(kind, first, second);
    const action = this.#unanswered.get(first);
    this.#unanswered.delete(first);
    if (kind === "ok") action?.resolve();
    else action?.reject(new Error(second));
  }
}
