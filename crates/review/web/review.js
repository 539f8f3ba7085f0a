// The review page: it fetches lines, turns keys into the model's actions, and shows the model.

import { Model } from "./model.js";
import { Palette } from "./palette.js";
import { Place } from "./place.js";
import { Row, find } from "./row.js";
import { Server } from "./server.js";

/** @typedef {import("./entry.js").Entry} Entry */

const LISTS = /** @type {const} */ (["drafts", "truth", "suspects", "done"]);
/** More lines are fetched when no more than this many follow the current one. */
const LINES_AHEAD = 12;
/** The lines in view are read afresh after this many milliseconds. */
const REFRESH = 1500;

/** @param {string} selector */
const part = selector => find(document, selector, HTMLElement);
const search = find(document, "#search input", HTMLInputElement);
const server = new Server(() => showBanner());
/** @type {Map<Entry, Row>} In the order of the page. */
const rows = new Map();

/** @type {{id: string, name: string, vertical: boolean, palette: string[], counts: import("./model.js").Counts}} */
const folder = await (await fetch("folder")).json();
const asked = new URLSearchParams(location.search);
const list = asked.get("list") ?? LISTS.find(name => folder.counts[name] > 0) ?? "drafts";
const ask = server.ask.bind(server);
const model = new Model(folder.id, { ask, lasting: localStorage, ofTab: sessionStorage, show, visit });
const palette = new Palette(part("#palette"), folder, () => model.current && rows.get(model.current)?.input);
const place = new Place(find(document, "#place", HTMLDetailsElement));
/** @type {{from: string, skip: string} | undefined} Where the next batch of lines starts. */
let nextBatch = { from: "0", skip: asked.get("skip") ?? "0" };

/** @param {Entry} [entry] */
function show(entry) {
  if (entry) {
    (rows.get(entry) ?? addRow(entry)).draw();
    palette.add(entry.line.text);
  }
  const counts = model.counts ?? folder.counts;
  for (const name of LISTS) {
    part(`#${name} b`).textContent = counts[name].toLocaleString();
  }
  part("#suspects").hidden = counts.suspects === 0;
  const progress = find(document, "#progress", HTMLProgressElement);
  progress.max = Math.max(counts.done + (list === "truth" ? counts.truth : counts.drafts), 1);
  progress.value = counts.done;
  const decided = new Set(model.decisions.map(decision => decision.name)).size;
  part("#pace").textContent = `${Math.floor(100 * progress.position)}% done, ${decided} in this tab`;
  part("#message").textContent = model.message;
  showBanner();
}

function showBanner() {
  const entries = [...rows.keys()];
  const inConflict = entries.find(entry => entry.state === "conflict");
  const failed = entries.find(entry => entry.state === "failed" && entry.error);
  const text =
    (server.trouble && `Nothing can be saved now: ${server.trouble}.`) ||
    (inConflict && `${inConflict.line.name} has been changed elsewhere. Choose one of its two texts.`) ||
    (failed && `${failed.line.name} was not saved: ${failed.error}.`) ||
    (model.isStorageFull && "This browser's storage is full, so accept your typing before you leave the page.");
  part("#failure").textContent = text || "";
  part("#failure").hidden = !text;
}

/** @param {Entry} entry */
function addRow(entry) {
  const row = new Row(entry, folder.vertical);
  row.input.addEventListener("focus", () => arriveAt(entry));
  row.input.addEventListener("input", () => model.edit(entry, () => entry.type(row.input.value)));
  row.input.addEventListener("keydown", event => press(row, event));
  row.image.addEventListener("click", () => row.focus());
  rows.set(entry, row);
  part("#lines").append(row.element);
  return row;
}

/** @param {Entry | undefined} entry */
function visit(entry) {
  if (entry) rows.get(entry)?.focus();
}

/** @param {Entry} entry */
function arriveAt(entry) {
  if (entry !== model.current) place.show(entry.line);
  model.goTo(entry);
  fetchMoreIf(() => rows.size - [...rows.keys()].indexOf(entry) <= LINES_AHEAD);
}

/** @param {() => boolean} isNeeded */
function fetchMoreIf(isNeeded) {
  const task = async () => {
    if (nextBatch === undefined || !isNeeded()) return;
    const batch = await ask(`lines?${new URLSearchParams({ list, search: asked.get("search") ?? "", ...nextBatch })}`);
    nextBatch = batch.next === null ? undefined : { from: String(batch.next), skip: "0" };
    model.receive(batch.lines);
    part("#end").textContent = rows.size === 0 ? "There is no such line." : "That was the last line. Skipped lines come back when you reload.";
    part("#end").hidden = nextBatch !== undefined;
  };
  // The banner tells of a failure, and the next move tries again.
  return model.enqueue(task).catch(() => {});
}

/**
 * @param {Row} row
 * @param {KeyboardEvent} event
 */
function press(row, event) {
  // Safari ends a composition before it sends the key that does so, which then has this code.
  if (event.isComposing || event.keyCode === 229 || event.altKey) return;
  const { entry } = row;
  const move = (/** @type {number} */ step) => visit([...rows.keys()][[...rows.keys()].indexOf(entry) + step]);
  /** A key that is held down makes one decision. */
  const once = (/** @type {() => unknown} */ decide) => () => !event.repeat && decide() && move(1);
  /** @type {Record<string, () => unknown>} */
  const actions = {
    Enter: once(() => model.decide(entry, "accept")),
    "ctrl+d": once(() => model.decide(entry, "unusable")),
    "ctrl+y": once(() => model.keepMine(entry)),
    "ctrl+o": () => model.takeDisk(entry),
    "ctrl+m": () => model.edit(entry, () => entry.exchange(entry.line.reading ?? entry.text)),
    "ctrl+z": entry.past.length > 0 ? () => model.edit(entry, () => entry.undoTyping()) : once(() => model.undo()),
    "ctrl+shift+z": () => model.edit(entry, () => entry.redo()),
    "ctrl+e": () => palette.nextVariant(row.input),
    "ctrl+k": () => palette.focus(),
    "ctrl+f": () => search.select(),
    [folder.vertical ? "ArrowLeft" : "ArrowDown"]: () => move(1),
    [folder.vertical ? "ArrowRight" : "ArrowUp"]: () => move(-1),
    PageDown: () => move(1),
    PageUp: () => move(-1),
    Tab: () => row.selectDoubt(event.shiftKey),
    Escape: () => part("nav a").focus(),
  };
  // With a keyboard for another script, a shortcut goes by the place of its key.
  const letter = (/^[a-z]$/i.test(event.key) ? event.key : event.code.replace("Key", "")).toLowerCase();
  const action = actions[event.ctrlKey || event.metaKey ? `ctrl+${event.shiftKey ? "shift+" : ""}${letter}` : event.key];
  if (action) {
    event.preventDefault();
    action();
  }
}

/** Finds lines by name or text in the whole folder. `#250` goes to that place in this list. */
async function submitSearch() {
  const position = /^#(\d+)$/.exec(search.value.trim());
  await model.requests;
  const skip = String(Math.max(Number(position?.[1]) - 1, 0));
  location.search = String(new URLSearchParams(position ? { list, skip } : { list: "all", search: search.value }));
}

async function refresh() {
  const inView = [...rows.values()].filter(row => row.isInView || row.entry === model.current);
  // The banner tells of a failure.
  await model.enqueue(() => model.fetch(inView.map(row => row.entry.line.name))).catch(() => {});
  setTimeout(refresh, REFRESH);
}

const main = part("main");
main.addEventListener("scroll", () => fetchMoreIf(() => main.scrollTop + 2 * main.clientHeight > main.scrollHeight));
part("#search").addEventListener("submit", event => {
  event.preventDefault();
  submitSearch();
});
search.addEventListener("keydown", event => event.key === "Escape" && visit(model.current));
window.addEventListener("beforeunload", event => {
  if ([...rows.keys()].some(entry => entry.pending > 0 || (entry.typing && model.isStorageFull))) event.preventDefault();
});

document.title = `${folder.name} · Review`;
part("#folder").textContent = folder.name;
part("#lines").classList.toggle("vertical", folder.vertical);
document.getElementById(list)?.setAttribute("aria-current", "page");
search.value = asked.get("search") ?? "";
// What was typed and never accepted comes first, whichever list it is on.
await model.enqueue(() => model.fetch(asked.has("search") || asked.has("skip") ? [] : model.unfinishedNames()));
await fetchMoreIf(() => true);
(rows.size > 0 ? [...rows.values()][0] : search).focus();
refresh();
