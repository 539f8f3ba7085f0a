// One line on the page: its image, its text, and the marks on its doubtful characters.

/**
 * A line as the server describes it.
 * @typedef {object} Line
 * @property {string} name
 * @property {string} text
 * @property {number[]} doubtful The positions of the doubtful code points.
 * @property {string | null} reading What the model read, where the text differs from it.
 * @property {number | null} confidence
 * @property {string} note
 * @property {"drafts" | "truth" | "done"} list
 * @property {boolean} unusable
 * @property {boolean} right_to_left
 * @property {string} revision
 */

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
   * @param {Line} line
   * @param {boolean} vertical Whether an image that is not clearly wide runs downwards.
   */
  constructor(line, vertical) {
    const template = find(document, "#row", HTMLTemplateElement);
    this.element = find(document.importNode(template.content, true), "li", HTMLLIElement);
    this.input = find(this.element, "textarea", HTMLTextAreaElement);
    this.marks = find(this.element, ".marks", HTMLDivElement);
    this.image = find(this.element, "img", HTMLImageElement);
    this.line = line;
    /** The text that the marks were last drawn for, and whether each of its code units is doubtful. */
    this.marked = { text: "", doubts: /** @type {boolean[]} */ ([]) };

    this.image.addEventListener("load", () => this.fitToImage(vertical));
    this.image.src = `image?${new URLSearchParams({ name: line.name })}`;
    /** Whether a key has changed the text since it was last set as a whole. */
    this.hasTyping = false;
    this.input.addEventListener("input", () => {
      this.hasTyping = true;
      this.followEdit();
    });
    this.show(line);

    // What was typed and not yet accepted survives a reload.
    const typed = sessionStorage.getItem(line.revision);
    if (typed !== null) {
      this.type(typed);
    }
  }

  /** Whether the text has been changed since the server last gave it. */
  get isEdited() {
    return this.input.value !== this.line.text;
  }

  /**
   * Shows the line as it is on disk.
   * @param {Line} line
   */
  show(line) {
    this.line = line;
    this.input.value = line.text;
    this.hasTyping = false;
    const doubtful = new Set(line.doubtful);
    const doubts = [...line.text].flatMap((character, index) => Array(character.length).fill(doubtful.has(index)));
    this.marked = { text: line.text, doubts };
    this.drawMarks();

    const sureness = line.confidence === null ? "" : `${Math.round(100 * line.confidence)}% sure`;
    const notes = line.list === "done" ? [] : [sureness, line.note].filter(Boolean);
    find(this.element, ".name", HTMLElement).textContent = line.name;
    find(this.element, ".note", HTMLElement).textContent = notes.map(note => `· ${note}`).join(" ");
    find(this.element, ".pair", HTMLElement).dir = line.right_to_left ? "rtl" : "ltr";
    if (line.text === "") {
      this.input.dir = "auto";
    }
    this.showOther("The model reads", line.reading);
    if (line.unusable) {
      this.setState("unusable", "Unusable");
    } else if (line.list === "done") {
      this.setState("saved", "Saved");
    } else {
      this.setState("open", "");
    }
  }

  /**
   * Shows a second text under the line's own.
   * @param {string} label
   * @param {string | null} text
   */
  showOther(label, text) {
    const other = find(this.element, ".other", HTMLElement);
    const isolated = document.createElement("bdi");
    isolated.textContent = text;
    other.replaceChildren(`${label}: `, isolated);
    other.hidden = text === null;
  }

  /**
   * @param {"open" | "saving" | "saved" | "unusable" | "failed"} state
   * @param {string} label
   */
  setState(state, label) {
    this.element.dataset.state = state;
    find(this.element, ".state", HTMLElement).textContent = label;
  }

  /**
   * Replaces the text as if it had been typed.
   * @param {string} text
   */
  type(text) {
    this.input.value = text;
    this.followEdit();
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

    if (this.isEdited) {
      sessionStorage.setItem(this.line.revision, text);
      this.setState("open", "Not saved yet");
    } else {
      sessionStorage.removeItem(this.line.revision);
    }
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
    const { naturalWidth, naturalHeight } = this.image;
    const runsDown = vertical ? 2 * naturalWidth <= 3 * naturalHeight : naturalHeight > 2 * naturalWidth;
    this.element.classList.add(runsDown ? "vertical" : "horizontal");
    // One tall stain among horizontal lines must not turn the whole list.
    const list = this.element.parentElement;
    list?.classList.toggle("columns", list.querySelectorAll(".vertical").length > list.querySelectorAll(".horizontal").length);
    const context = document.createElement("canvas").getContext("2d");
    if (!context || this.line.text === "") {
      return;
    }
    context.font = `100px ${getComputedStyle(this.input).fontFamily}`;
    const length = runsDown ? this.image.height : this.image.width;
    const size = Math.floor((98 * length) / context.measureText(this.line.text).width);
    this.element.style.setProperty("--size", `${Math.min(Math.max(size, MIN_FONT_SIZE), MAX_FONT_SIZE)}px`);
    if (document.activeElement === this.input) {
      this.focus();
    }
  }
}
