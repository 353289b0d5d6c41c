// The parts of Node's `process` that give nothing away, and node:process.

import { Buffer } from "./buffer.js";
import { console } from "./console.js";
import { resolve } from "./path.js";

/** @type {Native.Process} */
const native = import.meta.native;

/** @param {(text: string) => void} log */
function stream(log) {
  return {
    isTTY: false,
    /** @param {string | Uint8Array} data */
    write(data) {
      log((typeof data === "string" ? data : Buffer.from(data).toString()).replace(/\r?\n$/, ""));
      return true;
    },
  };
}

/** Always empty: a file gets its secrets as `ctx.credentials`. */
export const env = {};
export const platform = native.platform;
export const stdout = stream(console.log);
export const stderr = stream(console.error);
export const cwd = () => resolve();
export const uptime = () => performance.now() / 1000;

/** The engine cannot report its heap while it runs, so each figure is the worker's resident size. */
export function memoryUsage() {
  const rss = native.residentBytes();
  return { rss, heapTotal: rss, heapUsed: rss, external: 0, arrayBuffers: 0 };
}

/** @type {(callback: (...args: unknown[]) => void, ...args: unknown[]) => void} */
export const nextTick = (callback, ...args) => queueMicrotask(() => callback(...args));

export function exit() {
  throw new Error("process.exit is not available: return a value, or throw");
}

export const process = { env, platform, stdout, stderr, cwd, uptime, memoryUsage, nextTick, exit };
export default process;
