// The shapes of zeromcp's tool, hook, prompt and resource files, for editors. Nothing reads it at run time.

/** JSON data of any shape. An integer of 2^53 or more in it is a `bigint`. */
// biome-ignore lint/suspicious/noExplicitAny: `unknown` would need a cast at every use
export type Data = Record<string, any>;

/** The default export of a tool file. An override inherits each field that it leaves out. */
export interface Tool<Args = Data, Ctx = Context<Args>> extends Definition {
  /** The arguments, in shorthand. Give this or `inputSchema`. */
  input?: Input;
  inputSchema?: Data;
  /** With this, what `execute` returns is also sent as `structuredContent`. */
  outputSchema?: Data;
  annotations?: Annotations;
  /** Returns a string, a whole {@link Result}, or any other value to be sent as JSON. */
  execute?(args: Args, ctx: Ctx): unknown;
}

/** The default export of a tool file in a folder with `"runtime": "node"`. */
export type NodeTool<Args = Data> = Tool<Args, NodeContext<Args>>;

/** The default export of a file in a hooks folder. */
export interface Hook {
  /** Globs over listed names, where `!` takes names out again. All tools when absent. */
  match?: string | string[];
  permissions?: Permissions;
  /** Returns what `ctx.next` gave, or a result of its own. If it throws, the call fails. */
  execute(args: Data, ctx: Context): unknown;
}

/** The default export of a prompt file. */
export interface Prompt<Args = Record<string, string>> extends Definition {
  arguments?: Input;
  render?(args: Args, ctx: Context): Rendered | Promise<Rendered>;
}

/** The default export of a module in a resources folder. */
export interface Resource<Params = Record<string, string>> extends Definition {
  name?: string;
  /** By default `resource:///<the file's name>`. */
  uri?: string;
  /** Such as `users://{id}`. Its variables are the parameters of `read`. */
  uriTemplate?: string;
  mimeType?: string;
  /** Returns text, bytes, or any other value to be sent as JSON. */
  read(params: Params, ctx: Context): unknown;
}

export interface Definition {
  title?: string;
  description?: string;
  permissions?: Permissions;
  icons?: Data[];
  _meta?: Data;
}

export type Type = "string" | "number" | "integer" | "boolean" | "object" | "array";

/** Each argument's type, or a JSON Schema with `optional` or `default` beside its `type`. */
export type Input = Record<
  string,
  Type | { type: Type; optional?: boolean; description?: string; [keyword: string]: unknown }
>;

export interface Annotations {
  title?: string;
  readOnlyHint?: boolean;
  destructiveHint?: boolean;
  idempotentHint?: boolean;
  openWorldHint?: boolean;
}

export interface Permissions {
  /** Hosts such as `api.x.com`, `*.x.com` or `localhost:8080`. Open when absent. */
  network?: boolean | string[];
  /**
   * Paths start at the configuration's folder. Closed when absent. A grant without paths leaves
   * out zeromcp's own secrets, configuration and code.
   */
  fs?: boolean | "read" | "write" | { read?: string[]; write?: string[] };
  /** The commands that `ctx.exec` may run. Closed when absent. */
  exec?: boolean | string[];
  /** Globs of hidden tools that `ctx.call` may use all the same. */
  tools?: string[];
  /** This file's time limit, in milliseconds. */
  execute_timeout?: number;
}

export interface Context<Args = Data> extends NodeContext<Args> {
  /** `fetch`, aborted along with the call. */
  fetch: typeof fetch;
  /** Runs a command, with no shell. A failing command does not throw: look at `code`. */
  exec(
    command: string,
    args?: string[],
    options?: { cwd?: string; input?: string; env?: Record<string, string> },
  ): Promise<Exit>;
}

export interface NodeContext<Args = Data> {
  /** The tool that was called. `server` is "local" unless it is or replaces a remote tool. */
  tool: { name: string; server: string; annotations: Annotations };
  /** Who is calling. `claims` are those of their JWT, and are empty for any other caller. */
  caller: { name: string; profile: string | null; claims: Data };
  /** Calls the tool that this file replaces or hooks, by default with the same arguments. */
  next(args?: Partial<Args> & Data): Promise<Result>;
  /** Calls another tool by its listed name. Throws if it is unknown or hidden. */
  call(name: string, args?: Data): Promise<Result>;
  /** As `call`, but throws if the tool failed. Gives `structuredContent`, or the parsed text. */
  data(name: string, args?: Data): Promise<Data[string]>;
  /** Reads a resource. */
  read(uri: string): Promise<{ contents: { uri: string; text?: string; blob?: string }[] }>;
  /** Asks the user. It is false if they cannot be asked. */
  confirm(message: string): Promise<boolean>;
  /** Puts a form with flat fields to the user. Throws if they cannot be asked. */
  elicit(
    message: string,
    fields: Input,
  ): Promise<{ action: "accept" | "decline" | "cancel"; content?: Data }>;
  /** Tells the client how far the call has come, if it asked for progress. */
  progress(done: number, total?: number, message?: string): void;
  /** Aborted when the call is cancelled or times out. */
  signal: AbortSignal;
  /** The secret that the configuration gives this file's folder, parsed if it is JSON. */
  credentials: Data[string];
}

export interface Exit {
  /** `null` if a signal ended the command. */
  code: number | null;
  stdout: string;
  stderr: string;
}

/** What an MCP tool answers. */
export interface Result {
  content: Block[];
  structuredContent?: Data[string];
  isError?: boolean;
  _meta?: Data;
}

export interface Block extends Data {
  type: "text" | "image" | "audio" | "resource" | "resource_link";
  text?: string;
}

export type Message = string | { role?: "user" | "assistant"; content: string | Block };

export type Rendered = Message | Message[] | { description?: string; messages: Message[] };
