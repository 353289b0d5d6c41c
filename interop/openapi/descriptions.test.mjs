// Every operation of each public description is listed, and Ajv compiles each schema.

import assert from "node:assert/strict";
import { execFile, spawnSync } from "node:child_process";
import { once } from "node:events";
import { globSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import Ajv from "ajv/dist/2020.js";

const { DESCRIPTIONS, ROOT, ZEROMCP } = process.env;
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

test("the manual's steps give three tools", async (context) => {
  const page = readFileSync(join(ROOT, "docs/rest-apis.md"), "utf8");
  const block = (language) => page.split(`\`\`\`${language}\n`)[1].split("```")[0];
  const github = createServer(({ url, headers }, response) =>
    response.end(
      JSON.stringify([{ number: 1, title: `${url} ${headers.authorization}`, body: "" }]),
    ),
  ).listen(0, "127.0.0.1");
  await once(github, "listening");
  context.after(() => github.close());

  const config = JSON.parse(block("json"));
  config.secrets.GITHUB_TOKEN.command = ["/bin/echo", "t"];
  config.remote[0].openapi = join(DESCRIPTIONS, "generated/api.github.com.json");
  config.remote[0].url = `http://127.0.0.1:${github.address().port}`;
  const cwd = join(home, "manual");
  mkdirSync(join(cwd, "tools/github"), { recursive: true });
  writeFileSync(join(cwd, "zeromcp.config.json"), JSON.stringify(config));
  writeFileSync(join(cwd, "tools/github/list_issues.js"), block("js"));
  const zeromcp = async (...args) => {
    const env = { ZEROMCP_HOME: home, ZEROMCP_CONFIG: cwd };
    return JSON.parse((await promisify(execFile)(ZEROMCP, args, { env })).stdout);
  };

  const names = (await zeromcp("list", "--json")).tools.map((tool) => tool.name);
  assert.deepEqual(names.sort(), [
    "github__issues_create",
    "github__issues_get",
    "github__list_issues",
  ]);
  const title = "/repos/acme/app/issues?state=open Bearer t";
  assert.deepEqual(await zeromcp("call", "github__list_issues"), [{ number: 1, title }]);
});
