// The current line in its place on its page.

import { find } from "./row.js";

/** Decoding a page holds the server up, so a line that is left within this many milliseconds is not shown. */
const DELAY = 200;

export class Place {
  /** @param {HTMLDetailsElement} element */
  constructor(element) {
    this.element = element;
    /** @type {import("./entry.js").Line | undefined} */
    this.line = undefined;
    this.timer = 0;
    element.addEventListener("toggle", () => this.line && this.show(this.line));
  }

  /** @param {import("./entry.js").Line} line */
  show(line) {
    this.line = line;
    clearTimeout(this.timer);
    this.element.hidden &&= line.corners === null;
    this.draw(undefined, line.corners === null ? "This line's page is not known." : "");
    if (line.corners !== null && this.element.open) {
      this.timer = setTimeout(() => this.load(line).catch(() => {}), DELAY);
    }
  }

  /** @param {import("./entry.js").Line} line */
  async load(line) {
    const query = new URLSearchParams({ name: line.name });
    const response = await fetch(`page-size?${query}`);
    const answer = await response.json();
    if (line === this.line) {
      this.draw(response.ok ? { size: answer, source: `page?${query}` } : undefined, answer.error ?? "");
    }
  }

  /**
   * @param {{size: [number, number], source: string} | undefined} page
   * @param {string} excuse
   */
  draw(page, excuse) {
    const picture = find(this.element, "svg", SVGElement);
    find(this.element, "p", HTMLElement).textContent = excuse;
    picture.style.display = page ? "" : "none";
    if (page) {
      picture.setAttribute("viewBox", `0 0 ${page.size.join(" ")}`);
      find(picture, "image", SVGElement).setAttribute("href", page.source);
      find(picture, "polygon", SVGElement).setAttribute("points", this.line?.corners?.join(" ") ?? "");
    }
  }
}
