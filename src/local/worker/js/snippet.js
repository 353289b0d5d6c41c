// Runs the code of `run_code`, whose only powers are `call`, `data` and `search`.

import { answerWith } from "./call.js";
import { asText } from "./results.js";

/** @param {() => Promise<unknown>} body */
export function serve(body) {
  return answerWith(
    (call) => () => {
      Object.assign(globalThis, powers(call));
      return body();
    },
    (value) => ({ text: value === undefined ? undefined : asText(value).toWellFormed() }),
  );
}

/** @param {import("./call.js").Call} call */
function powers(call) {
  return {
    /** @type {(name: string, args?: object) => Promise<object>} */
    call: (name, args = {}) => call.tool(String(name), args),
    /** @type {(name: string, args?: object) => Promise<unknown>} */
    data: (name, args = {}) => call.data(name, args),
    /** @param {string} query */
    search: async (query) => (await call.request("search", { query: String(query) })).value.tools,
  };
}
