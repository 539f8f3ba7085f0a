// The characters that are hard to type, as buttons and as variants of the letter before the caret.

import { find } from "./row.js";

/**
 * Types text at the caret.
 * @param {HTMLTextAreaElement} input
 * @param {string} text
 */
function insert(input, text) {
  input.focus({ preventScroll: true });
  input.setRangeText(text, input.selectionStart, input.selectionEnd, "end");
  input.dispatchEvent(new Event("input"));
}

/**
 * The letter that a character is a form of, such as `e` for `é` and `s` for `ſ`.
 * @param {string} character
 */
function baseOf(character) {
  return [...character.normalize("NFKD")][0];
}

export class Palette {
  /**
   * @param {HTMLElement} element
   * @param {{id: string, palette: string[]}} folder
   * @param {() => HTMLTextAreaElement | undefined} currentInput
   */
  constructor(element, folder, currentInput) {
    this.element = element;
    this.currentInput = currentInput;
    /** @type {Map<string, HTMLButtonElement>} */
    this.buttons = new Map();
    /** @type {HTMLButtonElement | undefined} */
    this.lastUsed = undefined;
    this.field = find(document, "#new-character", HTMLInputElement);
    this.storageKey = `ocrtrain palette 1 ${folder.id}`;
    element.addEventListener("keydown", event => this.navigate(event));
    this.field.addEventListener("keydown", event => {
      if (event.isComposing || (event.key !== "Enter" && event.key !== "Escape")) return;
      event.preventDefault();
      if (event.key === "Enter") this.addOwn(this.field.value);
      this.field.value = "";
      currentInput()?.focus();
    });
    this.add(localStorage.getItem(this.storageKey) ?? "");
    this.add(folder.palette);
  }

  /**
   * Adds characters that the user has pasted or has given as `U+2E17`, and remembers them for this folder.
   * @param {string} text
   */
  addOwn(text) {
    const characters = text.replace(/U\+(10[0-9a-f]{4}|[0-9a-f]{2,5})/gi, (_, code) => String.fromCodePoint(Number.parseInt(code, 16)));
    this.add(characters);
    this.lastUsed = this.buttons.get([...characters.trim()][0]) ?? this.lastUsed;
    this.lastUsed?.scrollIntoView({ block: "nearest" });
    localStorage.setItem(this.storageKey, characters + (localStorage.getItem(this.storageKey) ?? ""));
  }

  /**
   * Adds those characters that are new, and are not on every keyboard.
   * @param {Iterable<string>} characters
   */
  add(characters) {
    for (const character of characters) {
      if (this.buttons.has(character) || /[ -~\p{White_Space}\p{sc=Han}\p{sc=Hangul}\p{sc=Hira}\p{sc=Kana}]/u.test(character)) {
        continue;
      }
      const button = document.createElement("button");
      button.textContent = /\p{Mark}/u.test(character) ? `◌${character}` : character;
      button.title = `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
      button.tabIndex = -1;
      button.addEventListener("click", () => {
        const input = this.currentInput();
        this.lastUsed = button;
        if (input) {
          insert(input, character);
        }
      });
      this.buttons.set(character, button);
      this.element.append(button);
    }
  }

  focus() {
    (this.lastUsed ?? this.buttons.values().next().value ?? this.field).focus();
  }

  /**
   * Replaces the character before the caret with its next variant on the palette.
   * @param {HTMLTextAreaElement} input
   */
  nextVariant(input) {
    const current = [...input.value.slice(0, input.selectionEnd)].at(-1);
    if (current === undefined) {
      return;
    }
    const base = baseOf(current);
    const variants = [...new Set([base, ...this.buttons.keys()])].filter(character => baseOf(character) === base);
    input.selectionStart = input.selectionEnd - current.length;
    insert(input, variants[(variants.indexOf(current) + 1) % variants.length]);
  }

  /**
   * The arrows move among the buttons, a letter jumps to its next variant, and `+` to the field for a new one.
   * @param {KeyboardEvent} event
   */
  navigate(event) {
    const entries = [...this.buttons];
    const index = entries.findIndex(([, button]) => button === event.target);
    const following = [...entries.slice(index + 1), ...entries.slice(0, index + 1)];
    if (event.key === "Escape") {
      this.currentInput()?.focus();
    } else if (event.key === "+") {
      this.field.focus();
    } else if (event.key === "ArrowRight" || event.key === "ArrowDown") {
      following[0][1].focus();
    } else if (event.key === "ArrowLeft" || event.key === "ArrowUp") {
      following.at(-2)?.[1].focus();
    } else if ([...event.key].length === 1 && event.key !== " " && !event.ctrlKey && !event.metaKey) {
      following.find(([character]) => baseOf(character) === event.key)?.[1].focus();
    } else {
      return;
    }
    event.preventDefault();
  }
}
