#!/usr/bin/env node
// Runs the binary from the one optional package that npm installed for this system.

import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";
import process from "node:process";
import { isatty } from "node:tty";

const binaryPackage = `zeromcp-gateway-${process.platform}-${process.arch}`;
const isWindows = process.platform === "win32";

/** @type {(message: string) => never} */
const fail = (message) => {
  console.error(`error: ${message}`);
  process.exit(1);
};

function findBinary() {
  try {
    return createRequire(import.meta.url).resolve(
      `${binaryPackage}/zeromcp${isWindows ? ".exe" : ""}`,
    );
  } catch {
    return fail(
      `the package ${binaryPackage}, which holds zeromcp's binary, is not installed. ` +
        "Install again without --omit=optional. If this system has no such package, build zeromcp with Cargo.",
    );
  }
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`zeromcp could not be started: ${error.message}`));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));

// A terminal sends Ctrl-C to both processes, and a second one would cut an orderly stop short.
process.on("SIGINT", () => isWindows || isatty(0) || child.kill("SIGINT"));
process.on("SIGTERM", () => child.kill("SIGTERM"));
process.on("SIGHUP", () => isWindows || child.kill("SIGHUP"));
