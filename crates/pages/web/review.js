// The review page: it fetches lines, turns keys into decisions, and shows a line as saved only once the server says so.

import { Palette } from "./palette.js";
import { Row, find } from "./row.js";

/** @typedef {import("./row.js").Line} Line */
/** @typedef {{drafts: number, truth: number, done: number}} Counts */
/** @typedef {{action: "accept", text: string} | {action: "unusable" | "undo"}} Action */

const LISTS = /** @type {const} */ (["drafts", "truth", "done"]);
/** More lines are fetched when no more than this many follow the current one. */
const LINES_AHEAD = 12;
const NO_SERVER = "the server does not answer. Start ocrtrain review again, and then try once more";

const failure = find(document, "#failure", HTMLElement);
const end = find(document, "#end", HTMLElement);
/** @type {Row[]} */
const rows = [];
/** @type {Row[]} The lines of this tab's decisions, in their order. */
const decided = [];
/** @type {Row | undefined} */
let current;
const palette = new Palette(find(document, "#palette", HTMLElement), () => current?.input);

let list = "drafts";
let vertical = false;
/** @type {number | null} Where the next batch of lines starts. */
let nextBatch = 0;
/** Requests are sent one after the other, so that fast typing cannot reorder them. */
let requests = Promise.resolve();

/**
 * Runs a task after all earlier ones, and shows its failure.
 * @param {() => Promise<void>} task
 */
function enqueue(task) {
  requests = requests.then(task).catch(error => {
    failure.textContent = error.message;
    failure.hidden = false;
  });
}

/**
 * Returns the server's answer. A stale decision is an answer too, and every other refusal is thrown.
 * @param {string} path
 * @param {object} [body]
 */
async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, body ? post : {}).catch(() => Promise.reject(new Error(NO_SERVER)));
  const answer = await response.json();
  if (!response.ok && response.status !== 409) {
    throw new Error(answer.error);
  }
  return { ...answer, isStale: response.status === 409 };
}

/** @param {Counts} counts */
function showCounts(counts) {
  for (const name of LISTS) {
    find(document, `#${name} b`, HTMLElement).textContent = counts[name].toLocaleString();
  }
  const progress = find(document, "#progress", HTMLProgressElement);
  progress.max = Math.max(counts.done + (list === "truth" ? counts.truth : counts.drafts), 1);
  progress.value = counts.done;
  const share = Math.floor((100 * progress.value) / progress.max);
  find(document, "#pace", HTMLElement).textContent = `${share}% done, ${new Set(decided).size} in this tab`;
}

async function fetchMore() {
  if (nextBatch === null) {
    return;
  }
  /** @type {{lines: Line[], next: number | null}} */
  const batch = await ask(`lines?list=${list}&from=${nextBatch}`);
  nextBatch = batch.next;
  for (const line of batch.lines) {
    const row = new Row(line, vertical);
    row.input.addEventListener("focus", () => arriveAt(row));
    row.input.addEventListener("keydown", event => press(row, event));
    row.image.addEventListener("click", () => row.focus());
    rows.push(row);
    find(document, "#lines", HTMLElement).append(row.element);
  }
  end.textContent = rows.length === 0 ? "This list has no lines." : "That was the last line. Skipped lines come back when you reload.";
  end.hidden = nextBatch !== null;
}

/** @param {Row} row */
function arriveAt(row) {
  current = row;
  enqueue(async () => {
    if (rows.length - rows.indexOf(row) <= LINES_AHEAD) {
      await fetchMore();
    }
  });
}

/**
 * @param {Row} row
 * @param {number} step
 */
function move(row, step) {
  rows[rows.indexOf(row) + step]?.focus();
}

/**
 * Sends a decision, and shows the line as the server then has it.
 * @param {Row} row
 * @param {Action} action
 */
async function send(row, action) {
  const { name, revision } = row.line;
  const typed = row.input.value;
  row.setState("saving", "Saving…");
  const answer = await ask("decisions", { name, revision, ...action }).catch(error => {
    row.setState("failed", "Not saved");
    row.focus();
    throw new Error(`${name} was not saved: ${error.message}.`);
  });
  const typedSince = row.input.value;
  sessionStorage.removeItem(revision);
  row.show(answer.line);

  if (answer.isStale) {
    showCounts(answer.counts);
    row.type(typedSince);
    row.showOther("On disk now", answer.line.unusable ? "(marked as unusable)" : answer.line.text);
    row.setState("failed", "Not saved");
    row.focus();
    throw new Error(`${name} was not saved, because it has been changed elsewhere. Compare, and decide again.`);
  }
  if (typedSince !== typed) {
    row.type(typedSince);
  }
  if (action.action !== "undo") {
    decided.push(row);
  } else if (decided.at(-1) === row) {
    decided.pop();
  }
  failure.hidden = rows.every(other => other.element.dataset.state !== "failed");
  palette.add(answer.line.text);
  showCounts(answer.counts);
}

/**
 * @param {Row} row
 * @param {Action} action
 */
function decide(row, action) {
  row.setState("saving", "Saving…");
  enqueue(() => send(row, action));
  move(row, 1);
}

/**
 * Takes back this tab's last decision or, if it has made none, the last one about this line.
 * @param {Row} row
 */
function undo(row) {
  enqueue(async () => {
    const last = decided.at(-1) ?? row;
    const text = last.input.value;
    await send(last, { action: "undo" });
    // The correction stays in the box, so that a slip of the finger does not cost the typing.
    last.type(text);
    last.focus();
  });
}

/**
 * @param {Row} row
 * @param {KeyboardEvent} event
 */
function press(row, event) {
  if (event.isComposing || event.altKey) {
    return;
  }
  const runsDown = row.element.classList.contains("vertical");
  // With a keyboard for another script, a shortcut goes by the place of its key.
  const letter = /^[a-z]$/i.test(event.key) ? event.key.toLowerCase() : event.code.replace("Key", "").toLowerCase();
  const key = event.ctrlKey || event.metaKey ? `ctrl+${letter}` : event.key;
  // While the text has changes of its own to undo, the browser undoes those.
  const undoesTyping = row.isEdited && row.hasTyping;

  if (key === "Enter") {
    if (!event.repeat) {
      decide(row, { action: "accept", text: row.input.value });
    }
  } else if (key === (runsDown ? "ArrowLeft" : "ArrowDown") || key === "PageDown") {
    move(row, 1);
  } else if (key === (runsDown ? "ArrowRight" : "ArrowUp") || key === "PageUp") {
    move(row, -1);
  } else if (key === "ctrl+d") {
    decide(row, { action: "unusable" });
  } else if (key === "ctrl+z" && !event.shiftKey && !undoesTyping) {
    undo(row);
  } else if (key === "Tab") {
    row.selectDoubt(event.shiftKey);
  } else if (key === "ctrl+e") {
    palette.nextVariant(row.input);
  } else if (key === "ctrl+k") {
    palette.focus();
  } else if (key === "Escape") {
    find(document, `#${list}`, HTMLElement).focus();
  } else {
    return;
  }
  event.preventDefault();
}

async function start() {
  /** @type {{name: string, vertical: boolean, palette: string[], counts: Counts}} */
  const folder = await ask("folder");
  const asked = new URLSearchParams(location.search).get("list");
  list = LISTS.find(name => name === asked) ?? LISTS.find(name => folder.counts[name] > 0) ?? list;
  vertical = folder.vertical;
  document.title = `${folder.name} · Review`;
  find(document, "#folder", HTMLElement).textContent = folder.name;
  find(document, `#${list}`, HTMLElement).setAttribute("aria-current", "page");
  palette.add(folder.palette);
  showCounts(folder.counts);
  await fetchMore();
  rows.at(0)?.focus();
}

const main = find(document, "main", HTMLElement);
main.addEventListener("scrollend", () => {
  if (main.scrollTop + 2 * main.clientHeight > main.scrollHeight) {
    enqueue(fetchMore);
  }
});
window.addEventListener("beforeunload", event => {
  if (rows.some(row => row.element.dataset.state === "saving")) {
    event.preventDefault();
  }
});
enqueue(start);
