// The state of the review page, and all that can change it. It knows nothing of the document.
//
// A typed text is always on disk or in the browser's storage, until its author deletes it or decides on its line. A
// text on disk is replaced only by somebody who has seen it.

import { Entry } from "./entry.js";

/** @typedef {import("./entry.js").Line} Line */
/** @typedef {import("./entry.js").Typing} Typing */
/** @typedef {{drafts: number, truth: number, done: number, suspects: number}} Counts */
/** @typedef {{action: "accept" | "unusable", name: string, revision: string, text: string}} Decision */
/** @typedef {Pick<Storage, "length" | "key" | "getItem" | "setItem" | "removeItem">} Store */

/**
 * What the model needs around it.
 * @typedef {object} Host
 * @property {(path: string, body: object) => Promise<any>} ask Sends a request, and throws if it is refused.
 * @property {Store} lasting It outlasts the tab, and all tabs share it.
 * @property {Store} ofTab
 * @property {(entry?: Entry) => void} show Draws the page again, with this line.
 * @property {(entry: Entry) => void} visit Moves the caret to a line.
 */

/** The version of what is kept in the browser. */
const VERSION = 1;
/** No more lines than this are named in one request. */
const MAX_NAMES = 100;

export class Model {
  /**
   * @param {string} folderId
   * @param {Host} host
   */
  constructor(folderId, host) {
    this.host = host;
    this.prefix = `ocrtrain ${VERSION} ${folderId} `;
    /** @type {Map<string, Entry>} */
    this.entries = new Map();
    /** @type {Map<Entry, {keys: string[], json: string}>} Where the typing of each line is stored, and as what. */
    this.stored = new Map();
    /** @type {Entry | undefined} */
    this.current = undefined;
    /** @type {Decision[]} This tab's decisions in their order, each with the revision that it led to. */
    this.decisions = JSON.parse(host.ofTab.getItem(this.prefix) ?? "[]");
    /** @type {Counts | undefined} */
    this.counts = undefined;
    /** What the last undo did. */
    this.message = "";
    this.isStorageFull = false;
    /** Requests are sent one after the other, so that fast typing cannot reorder them. */
    this.requests = Promise.resolve();
  }

  /** @param {() => Promise<void>} task */
  enqueue(task) {
    const done = this.requests.then(task);
    this.requests = done.catch(() => {});
    return done;
  }

  /** @returns {[string, Typing][]} The typing of every tab, by its key. */
  storedTyping() {
    const { lasting } = this.host;
    const keys = Array.from({ length: lasting.length }, (_, index) => lasting.key(index) ?? "");
    return keys.filter(key => key.startsWith(this.prefix)).map(key => [key, JSON.parse(lasting.getItem(key) ?? "{}")]);
  }

  /** The lines that have typing, but for those that were then marked as unusable. */
  unfinishedNames() {
    const unfinished = this.storedTyping().filter(([, typing]) => !typing.base.unusable);
    return [...new Set(unfinished.map(([, typing]) => typing.name))].sort();
  }

  /** @param {Line[]} lines As the server has just given them. */
  receive(lines) {
    const typing = this.storedTyping();
    for (const line of lines) {
      let entry = this.entries.get(line.name);
      if (entry === undefined) {
        const earlier = typing.filter(([, { name }]) => name === line.name);
        entry = new Entry(line, earlier.map(([, each]) => each));
        this.entries.set(line.name, entry);
        this.stored.set(entry, { keys: earlier.map(([key]) => key), json: entry.typing ? JSON.stringify(entry.typing) : "" });
      } else if (JSON.stringify(line) === JSON.stringify(entry.line)) {
        continue;
      } else {
        // The text that somebody is reading or has accepted must not change unnoticed.
        entry.receive(line, !entry.isTyped && entry !== this.current && entry.pending === 0);
      }
      this.changed(entry);
    }
  }

  /** @param {string[]} names */
  async fetch(names) {
    for (let start = 0; start === 0 || start < names.length; start += MAX_NAMES) {
      const answer = await this.host.ask("named-lines", names.slice(start, start + MAX_NAMES));
      this.counts = answer.counts;
      this.receive(answer.lines);
    }
    this.host.show();
  }

  /**
   * Stores a line's typing, and shows the line. Each state gets a new key, so no tab overwrites another's.
   * @param {Entry} entry
   */
  changed(entry) {
    entry.settle();
    const { keys = [], json = "" } = this.stored.get(entry) ?? {};
    const now = { keys: entry.typing ? [this.prefix + crypto.randomUUID()] : [], json: JSON.stringify(entry.typing) };
    if (now.json !== json) {
      this.tryToStore(() => {
        for (const key of now.keys) this.host.lasting.setItem(key, now.json);
        for (const key of keys) this.host.lasting.removeItem(key);
        this.stored.set(entry, now);
      });
    }
    this.host.show(entry);
  }

  /** @param {() => void} store */
  tryToStore(store) {
    try {
      store();
    } catch {
      this.isStorageFull = true;
    }
  }

  /**
   * Undo is about typing only while the caret stays in its line.
   * @param {Entry} entry
   */
  goTo(entry) {
    if (entry !== this.current) this.current?.forgetTypingSteps();
    this.current = entry;
  }

  /**
   * Changes what is in a line's box.
   * @param {Entry} entry
   * @param {(entry: Entry) => void} change
   */
  edit(entry, change) {
    change(entry);
    this.changed(entry);
  }

  /**
   * Ends a conflict in favour of the box, and accepts its text.
   * @param {Entry} entry
   */
  keepMine(entry) {
    if (entry.state !== "conflict") return false;
    entry.base = entry.line;
    return this.decide(entry, "accept");
  }

  /** @param {Entry} entry */
  takeDisk(entry) {
    if (entry.pending === 0) this.edit(entry, () => entry.takeDisk());
  }

  /**
   * Returns whether the decision is on its way. A line that is in conflict takes none.
   * @param {Entry} entry
   * @param {Decision["action"]} action
   */
  decide(entry, action) {
    if (entry.inConflict) return false;
    const { text, aside } = entry;
    this.message = "";
    entry.forgetTypingSteps();
    entry.pending += 1;
    this.changed(entry);
    this.enqueue(async () => {
      const { name, revision } = entry.line;
      const isSaved = !entry.inConflict && (await this.send(entry, { action, name, revision, text }));
      if (isSaved) {
        this.decisions.push({ action, name, revision: entry.line.revision, text: entry.line.text });
        this.storeDecisions();
      }
      if (isSaved && action === "accept") {
        entry.text = entry.text === text ? entry.line.text : entry.text;
        entry.leaving = [];
        entry.aside = entry.aside.filter(other => !aside.includes(other));
      }
      entry.pending -= 1;
      this.changed(entry);
      // Keys that are meant for the next line must not land in this one.
      if (!isSaved && !this.current?.past.length) this.host.visit(entry);
    });
    return true;
  }

  /**
   * Returns whether the decision is on disk. If it is not, the line says why.
   * @param {Entry} entry
   * @param {{action: string, name: string, revision: string, text: string}} decision
   */
  async send(entry, decision) {
    try {
      const answer = await this.host.ask("decisions", decision);
      this.counts = answer.counts;
      entry.receive(answer.line, false);
      entry.error = answer.isStale && !entry.inConflict ? "it has been changed elsewhere; decide again" : "";
      entry.base = answer.isStale ? entry.base : answer.line;
      return !answer.isStale;
    } catch (error) {
      entry.error = /** @type {Error} */ (error).message;
      return false;
    }
  }

  storeDecisions() {
    this.tryToStore(() => this.host.ofTab.setItem(this.prefix, JSON.stringify(this.decisions)));
  }

  /** Takes back this tab's last decision, unless its line has been changed since. */
  undo() {
    this.enqueue(async () => {
      const decision = this.decisions.at(-1);
      const outcome = decision ? this.takeBack(decision) : Promise.resolve("This tab has no decision to undo.");
      this.message = await outcome.catch(error => `Nothing was undone: ${error.message}.`);
      this.host.show();
    });
  }

  /**
   * Returns a sentence that says what has happened.
   * @param {Decision} decision
   */
  async takeBack({ action, name, revision, text }) {
    await this.fetch([name]);
    const entry = this.entries.get(name);
    const isAsDecided = entry?.line.revision === revision;
    // An undo whose answer is lost must not be sent again, as the same decision may by then be somebody else's.
    this.decisions.pop();
    this.storeDecisions();
    if (isAsDecided) {
      // The text is stored first, as the answer may never come.
      entry.leaving = action === "accept" ? [text] : [];
      entry.pending += 1;
      this.changed(entry);
      const answer = await this.host.ask("decisions", { action: "undo", name, revision }).finally(() => {
        entry.pending -= 1;
        this.changed(entry);
      });
      if (answer.isStale) throw new Error(`${name} has just been changed elsewhere`);
      this.counts = answer.counts;
      entry.receive(answer.line, !entry.isTyped);
      entry.base = answer.line;
      entry.forgetTypingSteps();
      entry.aside.push(...entry.leaving.splice(0));
      this.changed(entry);
    }
    if (entry) this.host.visit(entry);
    if (!isAsDecided) return `Nothing was undone: ${name} has been changed elsewhere since.`;
    return action === "accept" ? `Undone: ${name} was accepted as “${text}”.` : `Undone: ${name} was marked as unusable.`;
  }
}
