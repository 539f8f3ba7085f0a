// Requests to the server, and whether it answers them.

const NO_ANSWER = "the server does not answer";
/** A request that takes longer than this many milliseconds counts as unanswered until its answer comes. */
const PATIENCE = 3000;

export class Server {
  /** @param {() => void} onChange It is called when `trouble` changes. */
  constructor(onChange) {
    this.onChange = onChange;
    /** Why the server cannot be used now. */
    this.trouble = "";
  }

  /**
   * Returns the server's answer. A stale decision is an answer too, and every other refusal is thrown.
   * @param {string} path
   * @param {object} [body]
   */
  async ask(path, body) {
    const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
    const watchdog = setTimeout(() => this.setTrouble(`${NO_ANSWER}. It may be busy or suspended`), PATIENCE);
    const reply = await fetch(path, body ? post : {})
      .then(async response => ({ status: response.status, answer: await response.json() }))
      .catch(() => undefined);
    clearTimeout(watchdog);
    if (reply === undefined) {
      this.setTrouble(`${NO_ANSWER}. Start ocrtrain review again`);
      throw new Error("the server did not answer");
    }
    const { status, answer } = reply;
    this.setTrouble(status === 403 ? answer.error : "");
    if (status !== 200 && status !== 409) {
      throw new Error(answer.error);
    }
    return { ...answer, isStale: status === 409 };
  }

  /** @param {string} trouble */
  setTrouble(trouble) {
    if (trouble !== this.trouble) {
      this.trouble = trouble;
      this.onChange();
    }
  }
}
