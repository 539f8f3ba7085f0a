// One line on the page: its image, its text, and the marks on its doubtful characters.

/** @typedef {import("./entry.js").Entry} Entry */

const LABELS = {
  open: "",
  typed: "Not saved yet",
  saving: "Saving…",
  saved: "Saved",
  unusable: "Unusable",
  conflict: "Conflict",
  failed: "Not saved",
};
const MIN_FONT_SIZE = 18;
const MAX_FONT_SIZE = 40;

/**
 * Finds an element that the page is known to have.
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
export function find(parent, selector, type) {
  const element = parent.querySelector(selector);
  if (!(element instanceof type)) {
    throw new Error(`the page lacks ${selector}`);
  }
  return element;
}

export class Row {
  /**
   * @param {Entry} entry
   * @param {boolean} vertical Whether the line runs downwards.
   */
  constructor(entry, vertical) {
    const template = find(document, "#row", HTMLTemplateElement);
    this.element = find(document.importNode(template.content, true), "li", HTMLLIElement);
    this.input = find(this.element, "textarea", HTMLTextAreaElement);
    this.marks = find(this.element, ".marks", HTMLDivElement);
    this.image = find(this.element, "img", HTMLImageElement);
    this.entry = entry;
    /** @type {import("./entry.js").Line | undefined} The line that the marks are from. */
    this.markedLine = undefined;
    /** The text that the marks were last drawn for, and whether each of its code units is doubtful. */
    this.marked = { text: "", doubts: /** @type {boolean[]} */ ([]) };
    this.imageFault = "";

    this.image.addEventListener("load", () => this.fitToImage(vertical));
    this.image.addEventListener("error", () => this.explainImage().catch(() => {}));
    this.input.addEventListener("focus", () => this.image.complete && this.image.naturalWidth === 0 && this.loadImage());
    this.loadImage();
  }

  get isInView() {
    const { top, bottom } = this.element.getBoundingClientRect();
    return bottom > 0 && top < window.innerHeight;
  }

  loadImage() {
    this.imageFault = "";
    this.image.src = `image?${new URLSearchParams({ name: this.entry.line.name })}`;
  }

  async explainImage() {
    const answer = await (await fetch(this.image.src)).json();
    this.imageFault = answer.error;
    this.draw();
  }

  draw() {
    const { line, text, state, aside, error } = this.entry;
    // Setting the value would end a composition, and move the caret.
    if (this.input.value !== text) {
      this.input.value = text;
    }
    if (line !== this.markedLine) {
      const doubtful = new Set(line.doubtful);
      const doubts = [...line.text].flatMap((character, index) => Array(character.length).fill(doubtful.has(index)));
      this.marked = { text: line.text, doubts };
      this.markedLine = line;
    }
    this.followEdit();

    const sureness = line.confidence === null ? "" : `${Math.round(100 * line.confidence)}% sure`;
    this.element.dataset.state = state;
    find(this.element, ".state", HTMLElement).textContent = LABELS[state];
    find(this.element, ".name", HTMLElement).textContent = line.name;
    find(this.element, ".note", HTMLElement).textContent = [sureness, ...line.notes].map(note => note && `· ${note}`).join(" ");
    find(this.element, ".fault", HTMLElement).textContent = line.fault || this.imageFault || error;
    find(this.element, ".pair", HTMLElement).dir = this.input.matches(":dir(rtl)") ? "rtl" : "ltr";

    const others = aside.map(other => this.other("Set aside", other, "Ctrl Shift Z brings it back, Ctrl O drops all typing"));
    if (state === "conflict") {
      const onDisk = line.unusable ? "(marked as unusable)" : line.text;
      others.unshift(this.other("On disk now", onDisk, "Ctrl O takes this, Ctrl Y saves yours"));
    }
    if (line.reading && line.reading !== text) {
      others.push(this.other("The model reads", line.reading, "Ctrl M takes this"));
    }
    find(this.element, ".others", HTMLElement).replaceChildren(...others);
  }

  /**
   * A second text, to stand under the line's own.
   * @param {string} label
   * @param {string} text
   * @param {string} keys
   */
  other(label, text, keys) {
    const template = find(document, "#other", HTMLTemplateElement);
    const element = find(document.importNode(template.content, true), "p", HTMLElement);
    find(element, ".other", HTMLElement).prepend(`${label}: `);
    find(element, "bdi", HTMLElement).textContent = text;
    find(element, "small", HTMLElement).textContent = keys;
    return element;
  }

  focus() {
    this.input.focus({ preventScroll: true });
    this.element.scrollIntoView({ block: "center" });
  }

  /**
   * Selects the next run of doubtful characters, going round at the end.
   * @param {boolean} backwards
   */
  selectDoubt(backwards) {
    const runs = this.runs().filter(run => run.isDoubtful);
    const { selectionStart, selectionEnd } = this.input;
    const run = backwards
      ? runs.findLast(run => run.end <= selectionStart) ?? runs.at(-1)
      : runs.find(run => run.start >= selectionEnd) ?? runs.at(0);
    if (run) {
      this.input.setSelectionRange(run.start, run.end);
    }
  }

  /** Keeps the marks before and after the part of the text that has changed. */
  followEdit() {
    const { text: old, doubts } = this.marked;
    const text = this.input.value;
    const shorter = Math.min(old.length, text.length);
    let head = 0;
    while (head < shorter && old[head] === text[head]) {
      head += 1;
    }
    let tail = 0;
    while (head + tail < shorter && old.at(-1 - tail) === text.at(-1 - tail)) {
      tail += 1;
    }
    const changed = Array(text.length - head - tail).fill(false);
    this.marked = { text, doubts: [...doubts.slice(0, head), ...changed, ...doubts.slice(old.length - tail)] };
    this.drawMarks();
  }

  /** Divides the text where it turns doubtful or sure. */
  runs() {
    /** @type {{start: number, end: number, isDoubtful: boolean}[]} */
    const runs = [];
    for (const [index, isDoubtful] of this.marked.doubts.entries()) {
      const last = runs.at(-1);
      if (last?.isDoubtful === isDoubtful) {
        last.end += 1;
      } else {
        runs.push({ start: index, end: index + 1, isDoubtful });
      }
    }
    return runs;
  }

  drawMarks() {
    const parts = this.runs().map(({ start, end, isDoubtful }) => {
      const part = document.createElement(isDoubtful ? "mark" : "span");
      part.textContent = this.marked.text.slice(start, end);
      return part;
    });
    this.marks.replaceChildren(...parts);
  }

  /**
   * Sizes the text so that each word stands about under its picture.
   * @param {boolean} vertical
   */
  fitToImage(vertical) {
    const context = document.createElement("canvas").getContext("2d");
    if (!context || this.entry.line.text === "") {
      return;
    }
    context.font = `100px ${getComputedStyle(this.input).fontFamily}`;
    const length = vertical ? this.image.height : this.image.width;
    const size = Math.floor((98 * length) / context.measureText(this.entry.line.text).width);
    this.element.style.setProperty("--size", `${Math.min(Math.max(size, MIN_FONT_SIZE), MAX_FONT_SIZE)}px`);
    if (document.activeElement === this.input) {
      this.focus();
    }
  }
}
