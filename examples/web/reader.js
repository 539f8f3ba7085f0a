// Reads a line with a model from `ocrtrain export --format onnx`. It does what ../read_onnx.py does.

import { InferenceSession, Tensor } from "onnxruntime-web/wasm";

const LEAST_PROBABILITY = Math.exp(-20);
/** How many paths are followed from one step to the next. */
const BEAM = 24;
/** One letter for each of Unicode's bidirectional classes that is not neutral. */
const CLASS_LETTERS = { L: "L", R: "R", AL: "A", EN: "E", AN: "N", ES: "S", ET: "T", CS: "C", NSM: "M" };

/**
 * @typedef {object} Metadata
 * @property {number} blank
 * @property {[string, number[]][]} alphabet
 * @property {Record<string, string>} bidi_classes
 * @property {{invert_below: number}} preprocessing
 *
 * @typedef {object} Path The run of a code has an optional rise, one or more peaks, and an optional fall.
 * @property {"blank" | "rise" | "peak" | "fall"} phase
 * @property {number} code
 * @property {number[]} pending The codes of an entry of the alphabet that is not complete yet.
 * @property {number} score
 * @property {string} text
 */

export class Reader {
  /** @param {ArrayBuffer} model */
  static async load(model) {
    const session = await InferenceSession.create(model);
    const image = new Tensor("uint8", [255], [1, 1, 1, 1]);
    const { metadata } = await session.run({ image }, ["metadata"]);
    return new Reader(session, JSON.parse(new TextDecoder().decode(/** @type {Uint8Array} */ (metadata.data))));
  }

  /**
   * @param {InferenceSession} session
   * @param {Metadata} metadata
   */
  constructor(session, metadata) {
    this.session = session;
    this.metadata = metadata;
    this.texts = new Map(metadata.alphabet.map(([text, codes]) => [codes.join(), text]));
    this.beginnings = new Set(
      metadata.alphabet.flatMap(([, codes]) => codes.map((_, length) => codes.slice(0, length).join())),
    );
  }

  /**
   * A doubtful line is also tried as white on black.
   * @param {ImageData} image
   */
  async read({ data, width, height }) {
    /** @param {Uint8Array} pixels */
    const run = async (pixels) => {
      const outputs = await this.session.run({ image: new Tensor("uint8", pixels, [1, height, width, 4]) });
      return { probabilities: outputs.probabilities, confidence: Number(outputs.confidence.data[0]) };
    };
    let best = await run(Uint8Array.from(data));
    if (best.confidence < this.metadata.preprocessing.invert_below) {
      const ofNegative = await run(Uint8Array.from(data, (level) => 255 - level));
      if (ofNegative.confidence > best.confidence) best = ofNegative;
    }
    const visual = this.decode(best.probabilities).trim().replace(/\s+/g, " ");
    return logicalOrder([...visual], this.metadata.bidi_classes).normalize("NFC");
  }

  /**
   * The text of the best path, by Tesseract's scores.
   * @param {Tensor} probabilities
   */
  decode(probabilities) {
    const [, steps, codes] = probabilities.dims;
    /** @type {Path[]} */
    let paths = [{ phase: "blank", code: this.metadata.blank, pending: [], score: 0, text: "" }];
    for (let index = 0; index < steps; index++) {
      const step = /** @type {Float32Array} */ (probabilities.data).subarray(index * codes, (index + 1) * codes);
      const likeliest = [...step.keys()].sort((a, b) => step[b] - step[a]).slice(0, 2);
      const extended = paths.flatMap((path) => [...this.moves(path, step, likeliest)]);
      // Of the paths that reach the same state, the map keeps the last, which is the best.
      extended.sort((a, b) => a.score - b.score);
      const byState = new Map(extended.map((path) => [`${path.phase} ${path.code} ${path.pending}`, path]));
      const ranked = [...byState.values()].sort((a, b) => b.score - a.score);
      paths = ranked.filter((path, rank) => rank < BEAM || path.pending.length === 0);
    }
    return paths.find((path) => path.pending.length === 0 && path.phase !== "rise")?.text ?? "";
  }

  /**
   * Each way in which a path can go on.
   * @param {Path} path
   * @param {Float32Array} step
   * @param {number[]} likeliest
   * @returns {Generator<Path>}
   */
  *moves(path, step, likeliest) {
    const { phase, code } = path;
    const { blank } = this.metadata;
    /** @type {(changes: Partial<Path>, probability: number) => Path} */
    const move = (changes, probability) => {
      return { ...path, ...changes, score: path.score + Math.log(Math.max(probability, LEAST_PROBABILITY)) };
    };
    const goesOn = likeliest.includes(code);
    if ((phase === "rise" || phase === "peak") && goesOn) yield move({ phase: "peak" }, step[code]);
    if (phase === "rise") return;
    const lingering = phase === "peak" && goesOn ? step[code] : 0;
    if (lingering) yield move({ phase: "fall" }, lingering + step[blank]);
    yield move({ phase: "blank", code: blank }, step[blank]);
    for (const next of likeliest.filter((next) => next !== code && next !== blank)) {
      const codes = [...path.pending, next];
      const text = this.texts.get(codes.join());
      /** @type {Partial<Path>[]} */
      const spellings = text === undefined ? [] : [{ pending: [], text: path.text + text }];
      if (this.beginnings.has(codes.join())) spellings.push({ pending: codes });
      for (const spelling of spellings) {
        yield move({ ...spelling, phase: "peak", code: next }, step[next]);
        yield move({ ...spelling, phase: "rise", code: next }, step[next] + step[blank] + lingering);
      }
    }
  }
}

/**
 * Turns text as it stands on the page into text as it is typed, by Unicode's rules for a plain line.
 * @param {string[]} characters
 * @param {Record<string, string>} members The characters of each bidirectional class.
 */
function logicalOrder(characters, members) {
  /** @param {string} character */
  const letterOf = (character) => Object.entries(CLASS_LETTERS).find(([name]) => members[name]?.includes(character));
  const unresolved = characters.map((character) => letterOf(character)?.[1] ?? "O").join("");
  const rightToLeft = unresolved.replace(/[^RA]/g, "").length;
  if (rightToLeft === 0) return characters.join("");
  const base = rightToLeft > unresolved.replace(/[^L]/g, "").length ? "R" : "L";

  const classes = (base + unresolved + base)
    .replace(/.M+/g, (run) => run[0].repeat(run.length))
    .replace(/A[^LR]*/g, (run) => run.replaceAll("E", "N").replaceAll("A", "R"))
    .replace(/(?<=E)[SC](?=E)/g, "E")
    .replace(/(?<=N)C(?=N)/g, "N")
    .replace(/T*E[ET]*/g, (run) => "E".repeat(run.length))
    .replace(/L[^R]*/g, (run) => run.replaceAll("E", "L"))
    .replace(/[STCO]+/g, (run, start, all) => {
      const [before, after] = [all[start - 1], all[start + run.length]].map((side) => (side === "L" ? "L" : "R"));
      return (before === after ? before : base).repeat(run.length);
    })
    .slice(1, -1);

  for (const level of base === "R" ? [/[LEN]+/g, /.+/g] : [/[EN]+/g, /[REN]+/g]) {
    for (const { index, 0: run } of classes.matchAll(level)) {
      characters.splice(index, run.length, ...characters.slice(index, index + run.length).reverse());
    }
  }
  return characters.join("");
}
