// The decision so far. The controller keeps a copy, so a reload or a lapsed claim loses no work.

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

  /** What is decided for a page, to read or to change. Corrections are texts by the places of their words. */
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

  /** This also renews the claim. */
  saveSoon() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.send("PUT", "draft", this), PAUSE);
  }

  /** One request at a time, so that an older draft never overtakes a newer one or a verdict. */
  send(method, action, body) {
    clearTimeout(this.#timer);
    return (this.#sent = this.#sent.catch(() => {}).then(() => api(method, `${this.#path}/${action}`, body)));
  }
}
