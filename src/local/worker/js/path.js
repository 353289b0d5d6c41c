// node:path. Results use forward slashes, which Windows takes too.

/** @type {Native.Process} */
const native = import.meta.native;

const isWindows = native.platform === "win32";
// On Windows a root is a drive, a share such as //host/share, or a slash for the current drive.
const ROOT = isWindows ? /^(\/\/(\?\/UNC\/)?[^/]+\/[^/]+(\/|$)|([a-z]:)?\/)/i : /^\//;

export const sep = "/";
export const delimiter = isWindows ? ";" : ":";

/**
 * A path's root, if it is absolute, and the rest.
 * @param {string} path
 */
function split(path) {
  if (typeof path !== "string") throw new TypeError(`A path must be a string, not ${typeof path}`);
  const slashed = isWindows ? path.replaceAll("\\", "/") : path;
  const root = slashed.match(ROOT)?.[0] ?? "";
  return [root, slashed.slice(root.length)];
}

/** @param {string} path */
export const isAbsolute = (path) => split(path)[0] !== "";

/** @param {string} path */
export function normalize(path) {
  const [root, rest] = split(path);
  const kept = [];
  for (const name of rest.split("/").filter((name) => name && name !== ".")) {
    if (name === ".." && kept.length > 0 && kept.at(-1) !== "..") kept.pop();
    else if (name !== ".." || !root) kept.push(name);
  }
  const top = root.replace(/[^/]$/, "$&/");
  const whole = top + kept.join("/") || ".";
  return rest.endsWith("/") && whole !== top ? `${whole}/` : whole;
}

/** @param {string[]} paths */
export function join(...paths) {
  const parts = paths.map((path) => split(path).join("")).filter(Boolean);
  // Two slashes must not meet, or at the start they would name a share.
  const add = (/** @type {string} */ whole, /** @type {string} */ part) =>
    whole ? `${whole.replace(/\/$/, "")}/${part.replace(/^\/+/, "")}` : part;
  return normalize(parts.reduce(add, ""));
}

/** @param {string[]} paths */
export function resolve(...paths) {
  let whole = native.folder;
  // Node does not check what comes before the last absolute path.
  const last = paths.findLastIndex(isAbsolute);
  for (const path of paths.filter((path, at) => at > last || typeof path === "string")) {
    const [root, rest] = split(path);
    const start = root === "/" ? split(whole)[0] : root;
    whole = join(start || whole, rest, ".");
  }
  return normalize(whole);
}

/** @type {(from: string, to: string) => string} */
export function relative(from, to) {
  const fold = (/** @type {string} */ name) => (isWindows ? name.toLowerCase() : name);
  const [[startRoot, startRest], [endRoot, endRest]] = [from, to].map((it) => split(resolve(it)));
  if (fold(startRoot) !== fold(endRoot)) return endRoot + endRest;
  const [start, end] = [startRest, endRest].map((rest) => rest.split("/").filter(Boolean));
  let shared = 0;
  while (shared < start.length && fold(start[shared]) === fold(end[shared] ?? "")) shared++;
  return [...start.slice(shared).fill(".."), ...end.slice(shared)].join("/");
}

/** @param {string} path */
export function parse(path) {
  const [root, rest] = split(path);
  const names = rest.replace(/\/+$/, "").split("/");
  const base = names.pop() ?? "";
  const dot = base.lastIndexOf(".");
  const name = dot > 0 && base !== ".." ? base.slice(0, dot) : base;
  return { root, dir: root + names.join("/"), base, ext: base.slice(name.length), name };
}

export function format({ root = "", dir = "", base = "", name = "", ext = "" }) {
  const file = base || name + ext.replace(/^[^.]/, ".$&");
  return !dir || dir === root ? root + file : `${dir}/${file}`;
}

/** @param {string} path */
export function basename(path, suffix = "") {
  const { base } = parse(path);
  return suffix && base.endsWith(suffix) ? base.slice(0, -suffix.length) : base;
}

/** @param {string} path */
export const dirname = (path) => parse(path).dir || ".";

/** @param {string} path */
export const extname = (path) => parse(path).ext;

export const posix = {
  ...{ sep, delimiter, isAbsolute, normalize, join, resolve, relative },
  ...{ parse, format, basename, dirname, extname },
};
export default { ...posix, posix };
