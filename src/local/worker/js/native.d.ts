// What Rust and the engine give the modules in this folder. Each `Native` interface is filled in
// by the file of the same name in ../apis.

interface ImportMeta {
  native: never;
}

/** Work that Rust does. After `cancel` it never settles. */
type Task<T> = Promise<T> & { cancel(): void };

/** One request to a loaded file. */
interface Run {
  arguments: object;
  credentials?: unknown;
  tool: object;
  caller: object;
  /** The tool lists an `outputSchema`. */
  structured?: boolean;
  /** Only for a prompt. */
  description?: string;
  /** These two are only for a resource. */
  uri?: string;
  mimeType?: string;
  /** Present if the client wants progress. */
  _meta?: object;
}

/** How Rust drives a loaded program. */
interface Calls {
  start(id: number, run: Run): void;
  cancel(id: number): void;
}

type FileOperation =
  | { call: "read" | "stat" | "lstat" | "scandir" | "realpath" | "unlink" }
  | { call: "write"; flag: string; mode: number }
  | { call: "mkdir"; recursive: boolean; mode: number }
  | { call: "rmdir"; recursive: boolean }
  | { call: "rename"; to: string }
  | { call: "copyfile"; to: string; exclusive: boolean };

interface FileStats {
  kind: string;
  mode: number;
  size: number;
  mtimeMs: number;
  atimeMs: number;
  birthtimeMs: number;
}

interface Reply {
  status: number;
  statusText: string;
  headers: [string, string][];
  /** The next piece of the body, until there is none. */
  read(): Task<Uint8Array | undefined>;
}

type UrlParts = Record<string, string>;

declare namespace Native {
  interface Call {
    finish(id: number, result: object, original: string | undefined): void;
    finishWithText(id: number, text: string): void;
    /** `JSON.stringify` for a part of the reply `original`, which keeps the bytes that are unchanged. */
    stringify(value: unknown, original: string): string;
    fail(id: number, error: unknown, isPassedOn: boolean): void;
    request(
      id: number,
      name: "call" | "data" | "next" | "read" | "confirm" | "elicit" | "search" | "exec",
      params: object,
      ...toolArguments: object[]
    ): Task<string>;
    progress(id: number, params: object): void;
  }
  interface Console {
    log(text: string, isWarning: boolean): void;
    /** The frames of a stack trace that are in the user's files. */
    places(stack: string): string[];
  }
  interface Crypto {
    random(length: number): Uint8Array;
    uuid(): string;
    equal(a: Uint8Array, b: Uint8Array): boolean;
    /** A digest, or with a key an HMAC. `undefined` for an unknown algorithm. */
    hash(algorithm: string, data: Uint8Array, key: Uint8Array | undefined): Uint8Array | undefined;
  }
  interface Encoding {
    encode(text: string): Uint8Array<ArrayBuffer>;
    encodingName(label: string): string | undefined;
    decoder(name: string, isFatal: boolean, keepsMark: boolean): Decode;
  }
  /** `undefined` for bytes that a fatal decoder rejects. */
  type Decode = (bytes: Uint8Array, isLast: boolean) => string | undefined;
  interface Fetch {
    send(
      head: { method: string; url: string; headers: [string, string][] },
      body: Uint8Array | undefined,
    ): Task<Reply>;
  }
  interface Fs {
    perform<T>(path: string, operation: FileOperation, data: Uint8Array | undefined): T;
  }
  interface Json {
    hasLongInteger(json: string): boolean;
    /** What a replacer returns to write `value` exactly. Throws for a Number that may be rounded. */
    exact(value: number | bigint): unknown;
  }
  interface Process {
    platform: string;
    folder: string;
    residentBytes(): number;
  }
  interface Timers {
    sleep(milliseconds: number): Task<void>;
  }
  interface Url {
    parse(input: string, base: string | undefined): UrlParts | undefined;
    change(href: string, part: string, value: string): UrlParts;
    toPath(href: string): string | undefined;
    parseQuery(query: string): [string, string][];
    writeQuery(pairs: [string, string][]): string;
  }
}

declare class DOMException extends Error {
  constructor(message?: string, name?: string);
}
declare function queueMicrotask(callback: () => void): void;
declare const performance: { now(): number };

// Loaded on first use. `call.js` and `file.js` name these rather than import them, so that a
// file which never touches them never pays for them.
declare const AbortController: typeof import("./abort.js").AbortController;
declare const AbortSignal: typeof import("./abort.js").AbortSignal;
declare const fetch: typeof import("./fetch.js").fetch;
