//! TypeScript, and what a file can import.

use serde_json::json;

use super::HELLO;
use crate::support::{Project, assert_has};

#[test]
fn typescript_javascript_and_json_import_each_other() {
    let project = Project::new();
    project.file("tools/_lib/data.json", r#"{ "unit": "cm" }"#);
    project.file("tools/_lib/double.mjs", "export const double = (n) => n * 2;");
    project.file(
        "tools/_lib/shapes.ts",
        "export enum Sides { Square = 4 }
         export interface Args { n: number }
         export class Box<T> { constructor(readonly value: T) {} }",
    );
    project.file(
        "tools/geometry/size.ts",
        "import type { Tool } from './not-there';
         import { Args, Box, Sides } from '../_lib/shapes.js';
         import data from '../_lib/data.json' with { type: 'json' };
         export default {
           async execute({ n }: Args): Promise<string> {
             const { double } = await import('../_lib/double');
             return `${new Box<number>(double(n * Sides.Square)).value} ${data.unit}`;
           },
         } satisfies Tool;",
    );
    assert_eq!(project.serve().call("geometry__size", json!({ "n": 3 })).text(), "24 cm");
}

#[test]
fn an_error_is_at_the_users_own_file_and_line() {
    let project = Project::new();
    project.file(
        "tools/_check.ts",
        "interface Long {
           a: string;
         }
         enum Grows { A, B }

         export function check(value: Long): never {
           throw new Error('refused');
         }",
    );
    let typed = "import { check } from './_check';\nexport default { execute: check };";
    project.file("tools/typed.ts", typed);
    project.file("tools/plain.js", "export default {\n  execute({ a }) {\n    a.b;\n  },\n};");
    let waits = "export default { async execute() {\n  await new Response('<html>').json();\n} };";
    let client = project.file("tools/waits.js", waits).serve();
    assert!(client.call("waits", json!({})).failure().ends_with("\n    at tools/waits.js:2"));
    let reply = client.call("typed", json!({}));
    assert_eq!(reply.failure(), "Error: refused\n    at tools/_check.ts:7");
    assert!(client.call("plain", json!({})).failure().ends_with("\n    at tools/plain.js:3"));
}

#[test]
fn a_broken_import_is_blamed_where_it_is_broken() {
    let project = Project::new();
    project.file("tools/_bad.json", "{\n  \"a\": ,\n}").file("tools/_bad.ts", "\n\nlet a: = 1;");
    project.file("tools/a.js", format!("import './_bad.json'; {HELLO}"));
    project.file("tools/b.js", format!("import './_bad.ts'; {HELLO}"));
    project.file("tools/c.ts", format!("type A = 1;\n\nimport './_missing.js'; {HELLO}"));
    let client = project.serve();
    assert_has(&client.wait_log("tools/_bad.json:2: "), "imported by tools/a.js");
    assert_has(&client.wait_log("tools/_bad.ts:3: "), "imported by tools/b.js");
    assert_has(&client.wait_log("tools/c.ts:3: "), "no such file");
}

#[test]
fn an_npm_import_names_the_ways_out() {
    let project = Project::new();
    project.file("tools/a.js", format!("\nimport {{ z }} from 'zod'; {HELLO}"));
    project.file("tools/b.js", format!("import 'node:child_process'; {HELLO}"));
    let client = project.serve();
    let report = client.wait_log("tools/a.js:2: ");
    for part in ["\"zod\"", r#""runtime": "node""#, "bundle"] {
        assert_has(&report, part);
    }
    assert_has(&client.wait_log("tools/b.js:1: "), "ctx.exec");
}

#[test]
fn imports_stay_inside_the_tool_folders() {
    let project = super::workbench(json!({ "tools": ["tools", "more"] }), &json!({ "fs": "read" }));
    project.file("private.json", "1").file("more/shared.json", "2");
    #[cfg(unix)]
    std::os::unix::fs::symlink("../private.json", project.path("tools/link.json")).unwrap();
    let outside = [
        json!("../private.json"),
        json!(project.path("private.json")),
        #[cfg(unix)]
        json!("./link.json"),
    ];
    let load = "export default { execute: async ({ path }) => (await import(path)).default };";
    let client = project.file("tools/load.js", load).serve();
    assert_eq!(client.call("load", json!({ "path": "../more/shared.json" })).text(), "2");
    for path in outside {
        let reply = client.call("load", json!({ "path": path }));
        assert_has(reply.failure(), "outside the tool folders");
    }
    let reply = client.call("load", json!({ "path": "zeromcp:call.js" }));
    assert_has(reply.failure(), "Cannot import");
}
