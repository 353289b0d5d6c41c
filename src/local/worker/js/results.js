// From what a file's function returns to an MCP result.

import { originals, replies, stringify } from "./call.js";

/** The member that each type of content block cannot do without. */
const BLOCK_BODIES = new Map([
  ["text", "text"],
  ["image", "data"],
  ["audio", "data"],
  ["resource", "resource"],
  ["resource_link", "uri"],
]);

const RESULT_KEYS = ["content", "structuredContent", "isError", "_meta"];

/** @param {unknown} value */
export function asText(value) {
  return typeof value === "string" ? value : (stringify(value) ?? "null");
}

/** @param {unknown} value */
function textBlock(value) {
  return { type: "text", text: asText(value) };
}

/** @param {Record<string, unknown>} block */
function isBlock(block) {
  const body = BLOCK_BODIES.get(String(block?.type));
  if (!body) return originals.has(block);
  return body === "resource" ? Boolean(block.resource) : typeof block[body] === "string";
}

/**
 * Plenty of ordinary data has a `content` list too, such as a page of a wiki.
 * @param {Record<string, unknown>} value
 */
function isResult(value) {
  if (replies.has(value)) return true;
  if (!Array.isArray(value.content)) return false;
  if (value.content.length > 0) return value.content.every(isBlock);
  return originals.has(value.content) || Object.keys(value).every((it) => RESULT_KEYS.includes(it));
}

/** @type {(value: unknown, run: Run) => object | string} */
function execute(value, { structured }) {
  if (typeof value !== "string" && isResult(Object(value))) return Object(value);
  if (structured) return { content: [textBlock(value)], structuredContent: value };
  // A Rust string cannot hold a lone surrogate, so such a text is passed as JSON.
  const isIllFormed = typeof value === "string" && !value.isWellFormed();
  return isIllFormed ? { content: [textBlock(value)] } : asText(value);
}

/** @satisfies {Record<string, (value: unknown, run: Run) => object | string>} */
export const RESULTS = {
  execute,

  hook(value, run) {
    if (value !== undefined) return execute(value, run);
    throw new TypeError("it returned nothing. To let the call through, return ctx.next(args)");
  },

  render(value, { description }) {
    const { messages = value, ...rest } = Object(value).messages ? Object(value) : {};
    return { description, ...rest, messages: [messages].flat().map(message) };
  },

  read(value, { uri, mimeType }) {
    const bytes = value instanceof ArrayBuffer ? new Uint8Array(value) : value;
    const body = bytes instanceof Uint8Array ? { blob: bytes.toBase64() } : { text: asText(value) };
    return { contents: [{ uri, mimeType, ...body }] };
  },
};

/** @param {string | { role?: string, content?: unknown }} given */
function message(given) {
  const { role = "user", content } = typeof given === "string" ? { content: given } : (given ?? {});
  if (!content && content !== "") {
    throw new TypeError("render must return messages, such as [{ role, content }], or a string");
  }
  return { role, content: typeof content === "string" ? textBlock(content) : content };
}
