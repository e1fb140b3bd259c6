// Follows new content while the reader is at the end, and otherwise keeps their place.

const NEAR_PIXELS = 48;

export class Scroller {
  #element;
  #button;
  #isFollowing = true;
  #lastTop = 0;
  // It reports after layout, so that nothing here forces one.
  #sizes = new ResizeObserver(() => (this.#isFollowing ? this.#toEnd() : this.#update()));

  constructor(element, button, signal) {
    this.#element = element;
    this.#button = button;
    button.addEventListener("click", () => this.follow());
    element.addEventListener("scroll", () => this.#update(), { passive: true });
    // What the reader unfolds must stay under their pointer.
    element.addEventListener("click", ({ target }) => target.closest("summary") && (this.#isFollowing = false));
    signal.addEventListener("abort", () => this.#sizes.disconnect());
    this.#sizes.observe(this.#element);
    this.#sizes.observe(this.#element.firstElementChild);
    this.follow();
  }

  follow() {
    this.#isFollowing = this.#button.hidden = true;
    this.#toEnd();
  }

  // Stop following, with the element at this distance from the top of the window, or in view.
  holdAt(element, top) {
    this.#isFollowing = false;
    if (top === undefined) element.scrollIntoView({ block: "start" });
    else this.#element.scrollTop += element.getBoundingClientRect().top - top;
    this.#lastTop = this.#element.scrollTop;
    this.#update();
  }

  #toEnd() {
    this.#element.scrollTop = this.#element.scrollHeight;
    this.#lastTop = this.#element.scrollTop;
  }

  #update() {
    const { scrollTop, scrollHeight, clientHeight } = this.#element;
    const distance = scrollHeight - scrollTop - clientHeight;
    // Content can grow between a scroll and its event, so only moving up ends the following.
    if (scrollTop < this.#lastTop && distance > 2) this.#isFollowing = false;
    else if (distance < NEAR_PIXELS) this.#isFollowing = true;
    this.#lastTop = scrollTop;
    this.#button.toggleAttribute("hidden", this.#isFollowing || distance < NEAR_PIXELS);
  }
}
