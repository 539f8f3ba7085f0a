// Drives the review page's model with seeded random sequences of keys, reloads, tabs, outside edits and outages.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Model } from "../../crates/review/web/model.js";

const NAMES = ["a", "b"];
const settle = () => new Promise(setImmediate);

class Store extends Map {
  get length() { return this.size; }
  key(index) { return [...this.keys()][index]; }
  getItem(key) { return this.get(key) ?? null; }
  setItem(key, value) { this.set(key, value); }
  removeItem(key) { this.delete(key); }
}

/** The files of a folder, behind the server's rules. It fails the test if a tab replaces what it has no right to. */
class Folder {
  files = new Map(NAMES.map(name => [name, { text: `draft ${name}`, unusable: false, journal: [] }]));

  view(name) {
    const { text, unusable, journal } = this.files.get(name);
    const revision = JSON.stringify([text, unusable, journal.length]);
    return { name, text, unusable, revision, list: journal.length > 0 ? "done" : "drafts", reading: "reading", fault: null };
  }

  answer(tab, path, body) {
    if (path === "named-lines") return { lines: body.map(name => this.view(name)) };
    const file = this.files.get(body.name);
    const isStale = body.revision !== this.view(body.name).revision;
    if (!isStale && body.action === "undo") {
      const { author, before } = file.journal.pop();
      assert.ok(author === tab.id && tab.undoPresses-- > 0, "an undo is of the tab's own decision, one for each press");
      Object.assign(file, before);
    } else if (!isStale) {
      assert.ok(tab.seen.has(file.text), `"${file.text}" was decided on unseen`);
      file.journal.push({ author: tab.id, before: { text: file.text, unusable: file.unusable } });
      Object.assign(file, body.action === "accept" ? { text: body.text, unusable: false } : { unusable: true });
    }
    return { line: this.view(body.name), isStale };
  }
}

class Tab {
  /** The texts on disk that have been in a box here, or that the user has chosen against. */
  seen = new Set();
  ofTab = new Store();
  undoPresses = 0;

  constructor(world) {
    this.world = world;
    this.id = world.unique("tab");
    this.load();
  }

  load() {
    const { folder, lasting } = this.world;
    const requests = [];
    const ask = (path, body) => new Promise((resolve, reject) => requests.push({ path, body, resolve, reject }));
    const show = entry => entry && this.seen.add(entry.text);
    this.requests = requests;
    this.model = new Model("folder", { ask, lasting, ofTab: this.ofTab, show, visit: entry => this.model.goTo(entry) });
    for (const [, typing] of this.model.storedTyping()) this.seen.add(typing.base.text);
    this.model.receive(NAMES.map(name => folder.view(name)));
  }

  /** Has the oldest request answered, refused, or carried out with its answer lost. */
  async deliver(fate) {
    await settle();
    const request = this.requests.shift();
    if (request === undefined) return false;
    const answer = fate === "refused" ? undefined : this.world.folder.answer(this, request.path, request.body);
    if (fate === "answered") request.resolve(answer);
    else request.reject(new Error("the server did not answer"));
    await settle();
    return true;
  }

  refresh() {
    this.model.enqueue(() => this.model.fetch(NAMES)).catch(() => {});
  }
}

class World {
  folder = new Folder();
  lasting = new Store();
  /** The typed texts that nobody has changed or decided against, each with its line. */
  precious = new Map();
  count = 0;
  tabs = [new Tab(this), new Tab(this)];

  constructor(seed) {
    this.seed = seed;
  }

  unique(kind) {
    return `${kind}${this.count++}`;
  }

  pick(items) {
    this.seed = (Math.imul(this.seed, 1664525) + 1013904223) >>> 0;
    return items[Math.floor((this.seed / 2 ** 32) * items.length)];
  }

  async step() {
    const tab = this.pick(this.tabs);
    const { model } = tab;
    const name = this.pick(NAMES);
    const entry = model.entries.get(name);
    const giveUp = texts => texts.forEach(text => this.precious.delete(text));
    const inLine = action => () => {
      model.goTo(entry);
      action();
    };
    const type = inLine(() => {
      giveUp([entry.text]);
      model.edit(entry, () => entry.type(this.unique("typed")));
      this.precious.set(entry.text, name);
    });
    const deliver = fate => () => tab.deliver(fate);
    await this.pick([
      type,
      type,
      inLine(() => model.decide(entry, "accept") && giveUp(entry.aside)),
      inLine(() => model.decide(entry, "unusable")),
      inLine(() => {
        if (model.keepMine(entry)) {
          tab.seen.add(entry.line.text);
          giveUp(entry.aside);
        }
      }),
      inLine(() => {
        if (entry.pending === 0) giveUp([entry.text, ...entry.aside]);
        model.takeDisk(entry);
      }),
      inLine(() => model.edit(entry, () => entry.exchange(entry.line.reading))),
      inLine(() => {
        giveUp([entry.text]);
        model.edit(entry, () => entry.undoTyping());
      }),
      inLine(() => {
        if (entry.future.length > 0) giveUp([entry.text]);
        model.edit(entry, () => entry.redo());
      }),
      () => {
        tab.undoPresses += 1;
        model.undo();
      },
      () => tab.refresh(),
      () => tab.load(),
      () => this.tabs.splice(this.tabs.indexOf(tab), 1, new Tab(this)),
      () => {
        giveUp([this.folder.files.get(name).text]);
        this.folder.files.get(name).text = this.unique("edited");
      },
      ...Array(6).fill(deliver("answered")),
      deliver("refused"),
      deliver("lost"),
    ])();
  }

  /** A new tab would show every precious text, unless it is on disk or a decision that stands has replaced it there. */
  checkNothingIsLost() {
    const host = { lasting: new Store(this.lasting), ofTab: new Store(), show() {} };
    const model = new Model("folder", host);
    model.receive(NAMES.map(name => this.folder.view(name)));
    for (const [text, name] of this.precious) {
      const entry = model.entries.get(name);
      const replaced = this.folder.files.get(name).journal.map(({ before }) => before.text);
      assert.ok([entry.text, entry.line.text, ...entry.aside, ...replaced].includes(text), `"${text}" is lost`);
    }
  }

  async checkStatesAreTrue() {
    for (const tab of this.tabs) {
      while (await tab.deliver("answered"));
    }
    for (const tab of this.tabs) {
      tab.refresh();
      await tab.deliver("answered");
      for (const [name, entry] of tab.model.entries) {
        const { text, unusable } = this.folder.files.get(name);
        assert.notEqual(entry.state, "saving");
        if (entry.state === "saved" || entry.state === "open") assert.deepEqual([entry.text, false], [text, unusable]);
        if (entry.state === "unusable") assert.ok(unusable);
      }
    }
  }
}

test("no sequence of actions loses a text, replaces one unseen or shows a false state", async () => {
  for (let seed = 1; seed <= Number(process.env.SEEDS ?? 1000); seed++) {
    const world = new World(seed);
    try {
      for (let step = 0; step < 80; step++) {
        await world.step();
        world.checkNothingIsLost();
      }
      await world.checkStatesAreTrue();
    } catch (error) {
      throw new Error(`seed ${seed}: ${error.message}`, { cause: error });
    }
  }
});
