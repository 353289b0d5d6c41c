// Every operation of each public description is listed, and Ajv compiles each schema.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { globSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import Ajv from "ajv/dist/2020.js";

const { DESCRIPTIONS, ZEROMCP } = process.env;
const METHODS = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];
const home = mkdtempSync(join(tmpdir(), "descriptions-"));
after(() => rmSync(home, { recursive: true }));

function run(description, ...args) {
  // Nothing is called, so the address is never used.
  const api = { openapi: join(DESCRIPTIONS, description), url: "http://127.0.0.1:9" };
  const config = join(home, "zeromcp.config.json");
  writeFileSync(config, JSON.stringify({ mcpServers: { api } }));
  const options = { env: { ZEROMCP_HOME: home }, encoding: "utf8", maxBuffer: 1 << 28 };
  const ran = spawnSync(ZEROMCP, [...args, "--json", "--config", config], options);
  assert.deepEqual([ran.status, ran.stderr], [0, ""], description);
  return JSON.parse(ran.stdout).tools;
}

function countOperations(description) {
  const root = JSON.parse(readFileSync(join(DESCRIPTIONS, description), "utf8"));
  const keysOf = (pointer) =>
    pointer
      .split("/")
      .slice(1)
      .map((key) => decodeURIComponent(key).replaceAll("~1", "/"));
  const resolve = (item) =>
    item.$ref ? keysOf(item.$ref).reduce((it, key) => it[key], root) : item;
  const items = Object.entries(root.paths ?? {}).filter(([path]) => path.startsWith("/"));
  return items
    .flatMap(([, item]) => Object.keys(resolve(item)))
    .filter((it) => METHODS.includes(it)).length;
}

function listAndCompile(description) {
  const tools = run(description, "list");
  const ajv = new Ajv({
    strict: false,
    strictSchema: "log",
    validateFormats: false,
    logger: false,
  });
  for (const { name, inputSchema } of tools) {
    assert.doesNotThrow(() => ajv.compile(inputSchema), `${description}: ${name}`);
    for (const key of Object.keys(inputSchema.properties)) assert.match(key, /^[\w.-]{1,64}$/);
  }
  if (description.endsWith(".json"))
    assert.equal(tools.length, countOperations(description), description);
  return tools.length;
}

test("ReadMe's examples", (context) => {
  const descriptions = globSync("3.[01]/{json,yaml}/**/*.{json,yaml}", { cwd: DESCRIPTIONS });
  assert.ok(descriptions.length > 100);
  const tools = descriptions.map(listAndCompile).reduce((sum, count) => sum + count);
  context.diagnostic(`${descriptions.length} descriptions gave ${tools} tools`);
});

test("GitHub's description", () => {
  const github = "generated/api.github.com.json";
  assert.equal(listAndCompile(github), 1234);
  const found = run(github, "search", "create an issue").map((tool) => tool.name);
  assert.ok(found.includes("api__issues_create"), found.join());
});
