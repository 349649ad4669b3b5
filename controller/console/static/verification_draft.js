// The decision so far. The controller keeps a copy, so a reload or an expired claim loses no work.

import { api } from "./console.js";

const PAUSE = 400;

export class Draft {
  #path;
  #pages = new Map();
  #timer;
  #sent = Promise.resolve();

  constructor(path, { pages = [], join_previous = false, join_next = false }) {
    this.#path = path;
    Object.assign(this, { join_previous, join_next });
    for (const { corrections = [], ...page } of pages) {
      Object.assign(this.page(page.number), page, { corrections: new Map(corrections.map((c) => [c.word, c.text])) });
    }
  }

  /** Returns the decision for a page, which the caller may change. `corrections` maps a word's index to its text. */
  page(number) {
    if (!this.#pages.has(number)) {
      this.#pages.set(number, { number, corrections: new Map(), text: "", turn: 0, drop: false, split: false });
    }
    return this.#pages.get(number);
  }

  toJSON() {
    const pages = [...this.#pages.values()]
      .filter((page) => page.corrections.size || page.text || page.turn || page.drop || page.split)
      .map((page) => ({ ...page, corrections: [...page.corrections].map(([word, text]) => ({ word, text })) }));
    return { ...this, pages };
  }

  /** Saves the draft after a short pause, which also renews the claim. */
  saveSoon() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.send("PUT", "draft", this), PAUSE);
  }

  /** Sends one request at a time, so that an older draft never overtakes a newer one or an approval. */
  send(method, action, body) {
    clearTimeout(this.#timer);
    return (this.#sent = this.#sent.catch(() => {}).then(() => api(method, `${this.#path}/${action}`, body)));
  }
}
