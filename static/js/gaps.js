// Loads the messages that a page lacks, as the reader scrolls up or down to them.

const RETRY_MS = 2000;

export class Gaps {
  #thread;
  #chatUrl;
  #observer;

  constructor(thread, chatUrl, signal) {
    this.#thread = thread;
    this.#chatUrl = chatUrl;
    this.#observer = new IntersectionObserver(
      (entries) => entries.forEach(({ target, isIntersecting }) => isIntersecting && this.#fill(target)),
      { root: thread },
    );
    signal.addEventListener("abort", () => this.#observer.disconnect());
    this.watch();
  }

  watch() {
    for (const gap of this.#thread.querySelectorAll(".gap")) this.#observer.observe(gap);
  }

  async #fill(gap) {
    const thread = this.#thread;
    const { depth, before } = gap.dataset;
    const middle = thread.getBoundingClientRect().top + thread.clientHeight / 2;
    const isBelow = gap.previousElementSibling && gap.getBoundingClientRect().top > middle;
    const url = `${this.#chatUrl}gap/${depth}/${before}/${isBelow ? "top" : "bottom"}/`;
    const response = await fetch(url, { redirect: "error" }).catch(() => null);
    const html = response?.ok ? await response.text().catch(() => null) : null;
    // It may have been filled, or the branch changed, meanwhile.
    if (!gap.isConnected) return;
    if (gap.dataset.before !== before) return this.#fill(gap);
    if (html === null) {
      // Observed anew, it is asked for again if it is still in view. Until then it says "Loading".
      this.#observer.unobserve(gap);
      setTimeout(() => gap.isConnected && this.watch(), RETRY_MS);
      return;
    }
    const fromEnd = thread.scrollHeight - thread.scrollTop;
    gap.outerHTML = html;
    if (!isBelow) thread.scrollTop = thread.scrollHeight - fromEnd;
    this.watch();
  }
}
