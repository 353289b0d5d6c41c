// A block with a title is a file to save. A console block has commands, each with its output.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { test } from "node:test";

const page = readFileSync(join(process.env.ROOT, "docs/tutorial.md"), "utf8");

/** An ellipsis stands for the rest of its line, or on a line of its own for any number of lines. */
function pattern(output) {
  const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const line = (text) =>
    text.trim() === "…" ? "(.*\\n)+" : `${literal(text).replaceAll("…", ".*")}\\n`;
  return new RegExp(`^${output.split("\n").slice(0, -1).map(line).join("")}$`);
}

test("each command of the tutorial prints what the page shows", (context) => {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "tutorial-")));
  context.after(() => rmSync(home, { recursive: true }));
  const isOwn = ([name]) => /^(XDG|ZEROMCP)_/.test(name);
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter((it) => !isOwn(it))),
    HOME: home,
    PATH: dirname(process.env.ZEROMCP) + delimiter + process.env.PATH,
    npm_config_userconfig: join(homedir(), ".npmrc"),
    npm_config_cache: join(homedir(), ".npm"),
  };

  let [cwd, commands] = [home, 0];
  for (const [, language, title, text] of page.matchAll(
    /^```(\w+)(?: title="(.*)")?\n((?:.*\n)*?)```$/gm,
  )) {
    if (title) {
      writeFileSync(join(cwd, title), text);
      continue;
    }
    assert.equal(language, "console");
    for (const [, command, output] of text.matchAll(/^\$ (.*)\n((?:(?!\$ ).*\n)*)/gm)) {
      const ran = spawnSync("sh", ["-c", `${command} 2>&1`], { cwd, env, encoding: "utf8" });
      assert.match(ran.stdout, pattern(output), `$ ${command}\n${ran.stdout}`);
      assert.equal(ran.status === 0, !/^error:/m.test(output), command);
      if (command.startsWith("cd ")) cwd = join(cwd, command.slice(3));
      commands++;
    }
  }
  assert.equal(commands, page.match(/^\$ /gm).length);
});
