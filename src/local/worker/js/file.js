// Serves the definition that a file exports, giving each call its `ctx`.

import { answerWith } from "./call.js";
import { RESULTS } from "./results.js";

/**
 * @param {Record<string, (args: object, ctx: object) => unknown>} definition
 * @param {"execute" | "render" | "read"} handler
 * @param {boolean} isHook
 */
export function serve(definition, handler, isHook) {
  return answerWith(
    (call) => {
      /** @type {Run} */
      let run;
      const ctx = context(call, () => run);
      return (arrived) => {
        run = arrived;
        ctx.credentials = run.credentials;
        return definition[handler](run.arguments, ctx);
      };
    },
    RESULTS[isHook ? "hook" : handler],
  );
}

/**
 * The `Context` of types/zeromcp.d.ts. Its members are closures, so it can be destructured.
 * @param {import("./call.js").Call} call
 * @param {() => Run} run
 */
function context(call, run) {
  return {
    credentials: /** @type {unknown} */ (undefined),
    get signal() {
      return call.controller.signal;
    },
    get tool() {
      return run().tool;
    },
    get caller() {
      return run().caller;
    },
    next: (args = run().arguments) => call.tool(undefined, args),
    /** @type {(name: string, args?: object) => Promise<object>} */
    call: (name, args = {}) => call.tool(String(name), args),
    /** @type {(name: string, args?: object) => Promise<unknown>} */
    data: (name, args = {}) => call.data(name, args),
    /** @param {string} uri */
    read: async (uri) => (await call.request("read", { uri: String(uri) })).value,
    /** @param {string} message */
    confirm: async (message) =>
      (await call.request("confirm", { message: String(message) })).value.value,
    /** @type {(message: string, fields: object) => Promise<object>} */
    elicit: async (message, fields) =>
      (await call.request("elicit", { message: String(message), fields })).value,
    /** @type {(command: string, args?: unknown, options?: object) => Promise<object>} */
    async exec(command, args = [], options = {}) {
      if (!Array.isArray(args)) {
        throw new TypeError('ctx.exec has no shell: pass a list, as in exec("git", ["status"])');
      }
      return (await call.request("exec", { command, args: args.map(String), options })).value;
    },
    /** @type {typeof fetch} */
    fetch(input, init) {
      const own = init?.signal ?? Object(input).signal;
      const signal = AbortSignal.any([call.controller.signal, own ?? []].flat());
      return fetch(input, { ...init, signal });
    },
    /** @type {typeof call.progress} */
    progress(done, total, message) {
      if (run()._meta) call.progress(done, total, message);
    },
  };
}
