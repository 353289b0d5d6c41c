// The worker for `"runtime": "node"`: it loads one tool file, and runs its calls.
// ../wire.rs describes the protocol.

const { randomUUID } = require("node:crypto");
const path = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");
const { spawnSync } = require("node:child_process");

const VERSION = 4;
const MAX_REPORTS_PER_SECOND = 1000;

/** @typedef {import("../../../types/zeromcp").Data} Data */
/** @typedef {{ file: string, folder: string, roots: string[] }} Module */

// Standard output carries the protocol, so whatever the file prints goes to the log.
const write = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);
delete process.env.ZEROMCP_WORKER;
process.execArgv = [];

// JSON, with integers from 2^53 on as BigInts. They pass as marked strings, since Node 20 gives a
// reviver no access to the digits.

const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** @param {unknown} value */
function isRounded(value) {
  return typeof value === "number" && Math.abs(value) >= 2 ** 53 && Math.abs(value) < 1e21;
}

/** @type {(text: string) => Data} */
function parse(text) {
  if (!/\d{16}|\d[eE]\+?\d/.test(text)) return JSON.parse(text);
  const marked = text.replace(TOKEN, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${MARK}${token}"` : token,
  );
  return JSON.parse(marked, (_, value) => {
    if (typeof value === "string" && value.startsWith(MARK))
      return BigInt(value.slice(MARK.length));
    return isRounded(value) ? BigInt(value) : value;
  });
}

/** @param {unknown} value */
function stringify(value) {
  const text = JSON.stringify(value, (_, member) => {
    if (isRounded(member)) {
      throw new RangeError(
        "A Number of 2^53 or more may have been rounded, so it is not written as JSON. " +
          "Keep a long integer as a BigInt or a string",
      );
    }
    return typeof member === "bigint" ? `${MARK}${member}` : member;
  });
  return text.includes(MARK) ? text.replace(MARKED, "$1") : text;
}

/** @param {object} message */
function send(message) {
  write(`${stringify({ jsonrpc: "2.0", ...message })}\n`);
}

// Loading the file.

/** @type {Module} */
let place;
/** @type {Data} */
let definition;

/** A mistake in what the file exports. */
class ExportError extends Error {}

/** @type {(module: Module) => Promise<Data | undefined>} */
async function load(module) {
  place = module;
  const exports = await import(pathToFileURL(module.file).href);
  const given = exports.default;
  const hasExecute = (/** @type {Data} */ it) => typeof it?.execute === "function";
  if (given === undefined && ![exports, ...Object.values(exports)].some(hasExecute)) return;
  if (typeof given !== "object" || given === null || Array.isArray(given)) {
    throw new ExportError(
      "the default export must be an object such as { description, execute }. " +
        "If the file is a helper, start its name with _",
    );
  }
  return "permissions" in exports
    ? Object.assign(given, { permissions: exports.permissions })
    : given;
}

/** @param {Module} module */
async function describe(module) {
  try {
    const found = await load(module);
    if (!found) return { Helper: {} };
    const { execute, permissions, input, inputSchema, description } = found;
    const members = Object.entries({
      ...found,
      execute,
      permissions,
      input,
      inputSchema,
      description,
    });
    const fields = members.map(([key, it]) => [key, typeof it === "function" ? "[function]" : it]);
    const isUnused = /^[^(]*\(\s*(_|\{\})/.test(String(execute));
    const handler =
      typeof execute === "function" ? { takes_arguments: execute.length > 0 && !isUnused } : null;
    return { Export: { fields: Object.fromEntries(fields), handler, sources: {} } };
  } catch (error) {
    return { Broken: explain(error, true) };
  }
}

/** @type {(thrown: unknown, isLoading?: boolean) => Data} */
function explain(thrown, isLoading) {
  const { code, message, stack = "" } = Object(thrown);
  if (thrown instanceof ExportError) return { cause: "Export", message };
  const missing = /^Cannot find (?:package|module) '((?:@[^/']+\/)?\w[^/':]*)['/]/.exec(message);
  if (missing) {
    const fix = `Run \`npm install ${missing[1]}\` in ${place.roots[0]}, or in a folder above it`;
    return { cause: "Import", message: `The package ${missing[1]} is not installed. ${fix}` };
  }
  const isSyntax = isLoading && thrown instanceof SyntaxError;
  const cause = String(code).includes("MODULE_NOT_FOUND")
    ? "Import"
    : isSyntax
      ? "Syntax"
      : "Thrown";
  // Node prints the line of a module's syntax error, but does not put it on the error.
  const checked = () => spawnSync(process.execPath, ["--check", place.file]).stderr.toString();
  const found = ownLine(stack) ?? (isSyntax ? ownLine(checked()) : undefined);
  return { cause, message: String(thrown).toWellFormed(), place: found };
}

/** The first line in `trace` that is the user's own. @param {string} trace */
function ownLine(trace) {
  const frames = trace.matchAll(
    /(?:^|\(|at (?:async )?)((?:file:|\/|\w:\\).*?):(\d+)(?::\d+\)?)?$/gm,
  );
  for (const [, where, line] of frames) {
    const file = where.startsWith("file:") ? fileURLToPath(where) : where;
    if (file.includes("node_modules")) continue;
    const inside = path.relative(place.folder, file);
    const shown = inside.startsWith("..") ? file : inside;
    return { file: shown.replaceAll(path.sep, "/"), line: Number(line) };
  }
}

/** @param {Data} fault */
function asError({ message, place }) {
  return {
    code: -32603,
    message: place ? `${message}\n    at ${place.file}:${place.line}` : message,
  };
}

// Running its calls.

/** @type {Map<number, { abort(): void }>} */
const running = new Map();
/** What to do with the parent's answer to each request. @type {Map<number, (it: Data) => void>} */
const waiting = new Map();
/** The results of other tools. A file that returns one passes it on, whatever its shape. */
const replies = new WeakSet();
let lastId = 0;

/** @type {(call: number, name: string, params: object) => Promise<Data>} */
async function request(call, name, params) {
  // The error is made before the wait, while the stack still leads to the user's line.
  const failure = new Error("The call that this ctx belongs to has ended");
  if (!running.has(call)) throw failure;
  const id = ++lastId;
  send({ id, method: `zeromcp/${name}`, params: { ...params, _meta: { "zeromcp/call": call } } });
  /** @type {Data} */
  const { result, error } = await new Promise((resolve) => waiting.set(id, resolve));
  if (!error) return result;
  failure.stack = failure.stack?.replace(failure.message, () => error.message);
  throw Object.assign(failure, { message: error.message });
}

/** The `NodeContext` of types/zeromcp.d.ts. @type {(id: number, run: Data) => object} */
function context(id, run) {
  /** @type {AbortController | undefined} */
  let controller;
  const controlled = () => {
    controller ??= new AbortController();
    return controller;
  };
  running.set(id, { abort: () => controlled().abort() });
  /** @type {(method: string, params: object) => Promise<Data>} */
  async function tool(method, params) {
    const result = await request(id, method, params);
    replies.add(result);
    return result;
  }
  let [second, reports] = [0, 0];
  return {
    credentials: run.credentials,
    tool: run.tool,
    caller: run.caller,
    get signal() {
      return controlled().signal;
    },
    next: (args = run.arguments) => tool("next", { arguments: args }),
    call: (name = "", args = {}) => tool("call", { name, arguments: args }),
    data: async (name = "", args = {}) =>
      (await request(id, "data", { name, arguments: args })).value,
    read: (uri = "") => request(id, "read", { uri }),
    confirm: async (message = "") => (await request(id, "confirm", { message })).value,
    elicit: (message = "", fields = {}) => request(id, "elicit", { message, fields }),
    /** @type {(progress: number, total?: number, message?: string) => void} */
    progress(progress, total, message) {
      if (!Number.isFinite(progress)) throw new TypeError("ctx.progress needs a number first");
      const now = Math.floor(performance.now() / 1000);
      [second, reports] = [now, now === second ? reports + 1 : 1];
      if (!run._meta || reports > MAX_REPORTS_PER_SECOND) return;
      const params = {
        progressToken: id,
        progress,
        total: total ?? undefined,
        message: message?.toString(),
      };
      send({ method: "notifications/progress", params });
    },
  };
}

/** @type {(id: number, params: Data) => Promise<void>} */
async function run(id, params) {
  try {
    const value = await definition.execute(params.arguments, context(id, params));
    if (running.has(id)) send({ id, result: { value, isReply: replies.has(value) } });
  } catch (error) {
    if (running.has(id)) send({ id, error: asError(explain(error)) });
  }
  running.delete(id);
}

/** Answers a request to a worker that holds no program yet. @param {Data} request */
async function open({ id, method, params }) {
  try {
    if (params.version !== VERSION) throw new ExportError(`this worker speaks version ${VERSION}`);
    if (method === "zeromcp/describe") return send({ id, result: await describe(params.module) });
    definition = (await load(params.module)) ?? {};
    send({ id, result: {} });
  } catch (error) {
    send({ id, error: asError(explain(error, true)) });
  }
}

/** @param {Data} message */
function receive(message) {
  const { id, method, params } = message;
  if (method === "zeromcp/run") {
    run(id, params);
  } else if (method === undefined) {
    waiting.get(id)?.(message);
    waiting.delete(id);
  } else if (method === "ping") {
    send({ id, result: {} });
  } else if (method === "notifications/cancelled") {
    const call = running.get(params.requestId);
    running.delete(params.requestId);
    call?.abort();
  } else {
    open(message);
  }
}

// One call's forgotten promise must not end the others.
process.on("unhandledRejection", (error) => console.error(asError(explain(error)).message));

let unfinished = "";
process.stdin.setEncoding("utf8");
process.stdin.on("end", () => process.exit());
process.stdin.on("data", (text) => {
  const lines = String(text).split("\n");
  lines[0] = unfinished + lines[0];
  unfinished = lines.pop() ?? "";
  for (const line of lines) receive(parse(line));
});
