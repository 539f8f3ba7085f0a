// One line as this tab has it: what is on disk, what is in its box, and how the two relate.

/**
 * A line as the server describes it.
 * @typedef {object} Line
 * @property {string} name
 * @property {string} text
 * @property {number[]} doubtful The positions of the doubtful code points.
 * @property {string | null} reading What the model read.
 * @property {number | null} confidence
 * @property {string[]} notes
 * @property {string | null} fault Why it cannot be decided on.
 * @property {"drafts" | "truth" | "done"} list
 * @property {boolean} unusable
 * @property {[number, number][] | null} corners Where it lies on its page.
 * @property {string} revision
 */

/** @typedef {{text: string, unusable: boolean}} Base */
/** @typedef {{name: string, base: Base, text: string, aside: string[]}} Typing What exists only in the browser. */

export class Entry {
  /**
   * @param {Line} line
   * @param {Typing[]} earlier What other tabs and earlier visits have typed. Only one text can go into the box.
   */
  constructor(line, earlier) {
    const typing = earlier.find(({ text, base }) => text !== base.text && text !== line.text);
    this.line = line;
    /** @type {Base} The line as it was when the text in the box was begun. */
    this.base = typing?.base ?? line;
    this.text = typing?.text ?? line.text;
    /** Other typed texts. They are shown under the box until the line is accepted. */
    this.aside = earlier.flatMap(({ text, base, aside }) => (text === base.text ? aside : [text, ...aside]));
    /** An accepted text that is about to be undone. It is set aside once it has left the disk. */
    this.leaving = this.aside.filter(text => text === line.text);
    /** @type {string[]} The texts that undo and redo go to. */
    this.past = [];
    /** @type {string[]} */
    this.future = [];
    /** How many of its decisions are on their way. */
    this.pending = 0;
    /** Why its last decision failed. */
    this.error = "";
    this.settle();
  }

  get isTyped() {
    return this.text !== this.base.text;
  }

  /** Whether the line has been changed elsewhere since the text in the box was begun. */
  get inConflict() {
    return this.base.text !== this.line.text || this.base.unusable !== this.line.unusable;
  }

  get state() {
    if (this.pending > 0) return "saving";
    if (this.inConflict) return "conflict";
    if (this.error) return "failed";
    if (this.line.unusable) return "unusable";
    if (this.isTyped) return "typed";
    return this.line.list === "done" ? "saved" : "open";
  }

  /** @returns {Typing | null} */
  get typing() {
    const { line, base, text } = this;
    const aside = [...this.aside, ...this.leaving];
    const hasAny = this.isTyped || aside.length > 0;
    return hasAny ? { name: line.name, base: { text: base.text, unusable: base.unusable }, text, aside } : null;
  }

  /** Ends a conflict in which both sides agree, and drops what is set aside but is kept anyway. */
  settle() {
    if (this.text === this.line.text && !this.line.unusable) {
      this.base = this.line;
    }
    if (!this.leaving.includes(this.line.text)) {
      this.aside.push(...this.leaving.splice(0));
    }
    const isKept = (/** @type {string} */ text) => text === this.line.text || (this.isTyped && text === this.text);
    this.aside = [...new Set(this.aside)].filter(text => !isKept(text));
  }

  /** @param {string} text */
  type(text) {
    if (text !== this.text) {
      this.past.push(this.text);
      this.future = [];
      this.text = text;
      this.error = "";
    }
  }

  /**
   * Puts another text in the box, and sets aside what was typed there.
   * @param {string} text
   */
  exchange(text) {
    if (this.isTyped) {
      this.aside.unshift(this.text);
    }
    this.type(text);
  }

  undoTyping() {
    this.future.push(this.text);
    this.text = this.past.pop() ?? this.text;
  }

  /** Redoes typing that was undone, or else brings back a text that was set aside. */
  redo() {
    const redone = this.future.pop();
    if (redone === undefined) {
      this.exchange(this.aside.at(-1) ?? this.text);
    } else {
      this.past.push(this.text);
      this.text = redone;
    }
  }

  /** Gives up all typing for what is on disk. */
  takeDisk() {
    this.type(this.line.text);
    this.base = this.line;
    this.aside = [];
    this.leaving = [];
    this.error = "";
  }

  /**
   * Takes the line as it is on disk now.
   * @param {Line} line
   * @param {boolean} followsDisk Whether the box is to show it too.
   */
  receive(line, followsDisk) {
    if (line.revision !== this.line.revision && !line.fault) {
      this.error = "";
    }
    this.line = line;
    if (followsDisk) {
      this.text = line.text;
      this.base = line;
    }
  }

  forgetTypingSteps() {
    this.past = [];
    this.future = [];
  }
}
