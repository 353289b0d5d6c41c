// One running call, and what it may ask of the parent.

/** @type {Native.Call} */
const native = import.meta.native;

/** The parent queues progress for a client that may be slow, so a flood is thinned out. */
const MAX_REPORTS_PER_SECOND = 1000;

/**
 * The text of the reply that each part of a relayed result was parsed from. Rust uses it to give
 * back the exact bytes of whatever the script leaves alone.
 * @type {WeakMap<object, string>}
 */
export const originals = new WeakMap();

/** The results of other tools. A script that returns one passes it on, whatever its shape. */
export const replies = new WeakSet();

/**
 * The errors that `ctx.next` threw, each with the message that it had then.
 * @type {WeakMap<object, string>}
 */
const errorsOfNext = new WeakMap();

/** `JSON.stringify`, keeping the bytes of a part of a relayed result. @param {unknown} value */
export function stringify(value) {
  const original = originals.get(Object(value));
  return original ? native.stringify(value, original) : JSON.stringify(value);
}

export class Call {
  /** @type {InstanceType<typeof AbortController> | undefined} */
  #controller;
  #second = 0;
  #reports = 0;
  id = 0;

  get controller() {
    this.#controller ??= new AbortController();
    return this.#controller;
  }

  /**
   * @param {Parameters<Native.Call["request"]>[1]} name
   * @param {object} params
   * @param {object[]} toolArguments The arguments, if the request calls a tool.
   */
  async request(name, params, ...toolArguments) {
    // The error is made before the wait, while the stack still leads to the user's line.
    const failure = new Error();
    const text = await native.request(this.id, name, params, ...toolArguments).catch((error) => {
      if (name === "next") errorsOfNext.set(failure, error.message);
      throw Object.assign(failure, { message: error.message });
    });
    return { text, value: JSON.parse(text) };
  }

  /**
   * Calls another tool, or without a name the one that this file replaces.
   * @param {string | undefined} name
   * @param {object} args
   */
  async tool(name, args) {
    const method = name === undefined ? "next" : "call";
    const { text, value } = await this.request(method, { name }, args);
    const blocks = Array.isArray(value.content) ? value.content : [];
    for (const part of [value, value.structuredContent, value.content, ...blocks]) {
      if (Object(part) === part) originals.set(part, text);
    }
    replies.add(value);
    return value;
  }

  /**
   * @param {string} name
   * @param {object} args
   */
  async data(name, args) {
    return (await this.request("data", { name: String(name) }, args)).value.value;
  }

  /**
   * @param {number} progress
   * @param {number} [total]
   * @param {string} [message]
   */
  progress(progress, total, message) {
    if (!Number.isFinite(progress)) throw new TypeError("ctx.progress needs a number first");
    const second = Math.floor(performance.now() / 1000);
    this.#reports = second === this.#second ? this.#reports + 1 : 1;
    this.#second = second;
    if (this.#reports > MAX_REPORTS_PER_SECOND) return;
    const known = Number.isFinite(total) ? total : undefined;
    native.progress(this.id, { progress, total: known, message: message?.toString() });
  }
}

/**
 * Answers each call with what its function returns.
 * @param {(call: Call) => (run: Run) => unknown} prepare Makes the function for a call, ahead of time.
 * @param {(value: unknown, run: Run) => object | string} toResult A string is one text block.
 * @returns {Calls}
 */
export function answerWith(prepare, toResult) {
  /** @type {Map<number, Call>} */
  const running = new Map();
  const prepared = (call = new Call()) => ({ call, work: prepare(call) });
  /** @type {ReturnType<typeof prepared>[]} */
  const spares = [];
  return {
    async start(id, run) {
      const { call, work } = spares.pop() ?? prepared();
      call.id = id;
      running.set(id, call);
      try {
        finish(id, toResult(await work(run), run));
      } catch (error) {
        const message = errorsOfNext.get(Object(error));
        native.fail(id, error, message !== undefined && message === Object(error).message);
      }
      running.delete(id);
      // Making a `ctx` is much of a short call's work, so the next one is made between calls.
      if (spares.length === 0) spares.push(prepared());
    },
    cancel(id) {
      running.get(id)?.controller.abort();
      running.delete(id);
    },
  };
}

/** @type {(id: number, result: object | string) => void} */
function finish(id, result) {
  if (typeof result === "string") return native.finishWithText(id, result);
  const from = [result, ...Object.values(result)].find((part) => originals.has(part));
  native.finish(id, result, originals.get(from));
}
