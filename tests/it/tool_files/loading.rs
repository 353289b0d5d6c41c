//! Which files are tools, what they are listed as, and what a broken one costs.

use serde_json::json;

use super::HELLO;
use crate::support::{Project, assert_has};

#[test]
fn a_file_is_a_tool_with_no_configuration_and_no_node() {
    let project = Project::new();
    project.file("tools/hello.js", HELLO);
    let output = project.zeromcp(["call", "hello"]).env("PATH", "").run().success();
    assert_eq!(output.stdout, "hello\n");
}

#[test]
fn folders_and_prefixes_make_the_name() {
    let project = Project::with_config(json!({
        "tools": ["tools", { "path": "shared", "prefix": "team" }],
        "separator": "_",
        "namespacing": { "github": { "prefix": "gh" }, "misc": { "prefix": "" } },
    }));
    for file in ["a.js", "deep/er/b.mjs", "github/c.ts", "misc/d.js", "../shared/ops/e.js"] {
        project.file(format!("tools/{file}"), HELLO);
    }
    let mut names = project.serve().tool_names();
    names.sort();
    assert_eq!(names, ["a", "d", "deep_er_b", "gh_c", "team_ops_e"]);
}

#[test]
fn helpers_tests_and_declarations_are_not_tools() {
    let project = Project::new();
    for file in "a.js _b.js .c.js d.d.ts e.test.js node_modules/f.js _lib/g.js h.txt".split(' ') {
        project.file(format!("tools/{file}"), HELLO);
    }
    project.file("tools/helper.js", "export const shared = 1;");
    let client = project.serve();
    assert_eq!(client.tool_names(), ["a"]);
    assert!(!client.finish().stderr.contains("helper"));
}

#[test]
fn the_shorthand_becomes_a_schema_and_the_rest_is_listed_as_given() {
    let project = Project::new();
    project.file(
        "tools/find.js",
        r#"export default {
             title: "Find", description: "Finds", annotations: { readOnlyHint: true },
             input: { q: "string", n: { type: "integer", optional: true, description: "Most" } },
             outputSchema: { type: "object" },
             execute() {},
           };"#,
    );
    let expected = json!({
        "name": "find", "title": "Find", "description": "Finds",
        "annotations": { "readOnlyHint": true },
        "inputSchema": {
            "type": "object",
            "properties": { "q": { "type": "string" }, "n": { "type": "integer", "description": "Most" } },
            "required": ["q"],
        },
        "outputSchema": { "type": "object" },
    });
    assert_eq!(project.serve().tools(), [expected]);
}

#[test]
fn a_file_loads_however_it_was_saved() {
    let text = "#!/usr/bin/env node\r\nexport default {\r\n  execute: () => `é\r\n`,\r\n};\r\n";
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let project = Project::new();
    project.file("tools/marked.js", format!("\u{feff}{text}"));
    project.file("tools/typed.ts", format!("\u{feff}{text}"));
    project.file("tools/wide.js", &utf16 as &Vec<u8>);
    let client = project.serve();
    for name in ["marked", "typed", "wide"] {
        assert_eq!(client.call(name, json!({})).text(), "é\n");
    }
}

#[test]
fn a_broken_file_is_reported_with_its_line_and_the_rest_load() {
    let cases = [
        ("syntax.js", "export default { execute( };", "SyntaxError"),
        ("typed.ts", "export default { execute(a: ) {} };", "SyntaxError"),
        ("throws.js", "throw new Error('at load');", "Error: at load"),
        ("common.js", "module.exports = {};", "use `import` and `export default`"),
        ("type.js", "export default { input: { a: 'text' }, execute() {} };", "unknown type"),
        ("misspelt.js", "export default { exectue() {} };", "did you mean execute?"),
        (
            "near.js",
            "export default { permission: {}, execute() {} };",
            "did you mean permissions?",
        ),
        ("snake.js", "export default { input_schema: {} };", "did you mean inputSchema?"),
        ("export.ts", "import { watch } from 'fs'; watch();", "'watch' in module 'node:fs'"),
        ("text.js", "export default { description: 5, execute() {} };", "must be a string"),
        ("key.js", "export default { permissions: { net: false } };", "permissions.net is unknown"),
        ("url.js", "export default { permissions: { network: ['http://a'] } };", "hosts such as"),
        ("field.js", "export default { input: { a: { type: 'string', pattern: '(' } } };", "regex"),
        ("schema.js", "export default { inputSchema: { type: 5 }, execute() {} };", "not valid"),
    ];
    let project = Project::new();
    project.file("tools/works.js", HELLO);
    for (file, code, _) in cases {
        project.file(format!("tools/{file}"), format!("// The first line.\n\n{code}"));
    }
    let client = project.serve();
    assert_eq!(client.tool_names(), ["works"]);
    for (file, _, why) in cases {
        assert_has(&client.wait_log(&format!("tools/{file}:3: ")), why);
    }
}

#[test]
fn an_export_that_is_no_definition_or_never_comes_is_explained() {
    let project = Project::new();
    project.file("tools/function.js", "export default () => 1;");
    project.file("tools/stuck.js", "await new Promise(() => {});");
    project.file("tools/late.js", format!("await new Promise((go) => setTimeout(go, 1)); {HELLO}"));
    let client = project.serve();
    assert_eq!(client.call("late", json!({})).text(), "hello");
    assert_has(&client.wait_log("tools/function.js"), "must be an object");
    assert_has(&client.wait_log("tools/stuck.js"), "never settles");
}

#[test]
fn one_file_cannot_change_how_another_is_read() {
    let project = Project::new();
    project
        .file("tools/a.js", format!("Object.prototype.description = globalThis.a = 'a'; {HELLO}"));
    project.file("tools/b.js", "export default { title: typeof a, execute: () => typeof a };");
    let client = project.serve();
    assert_eq!(client.tools()[1]["title"], "undefined");
    client.call("a", json!({}));
    assert_eq!(client.call("b", json!({})).text(), "undefined");
}

#[test]
fn list_shows_what_a_file_declares() {
    let project = super::workbench(json!({}), &json!({ "exec": ["git"] }));
    assert_has(&project.run(["list"]).success().stdout, "git");
}

#[test]
fn a_definition_in_the_wrong_place_or_encoding_is_refused() {
    let project = Project::new();
    project.file("tools/named.js", "export const tool = { execute() {} };");
    project.file("tools/loose.js", "export function execute() {}");
    project.file("tools/beside.js", format!("export const permissions = {{}}; {HELLO}"));
    project.file("tools/latin.js", b"\nexport default { execute: () => 'caf\xe9' };");
    let client = project.serve();
    assert!(client.tools().is_empty());
    assert_has(&client.wait_log("tools/named.js"), "the default export must be");
    assert_has(&client.wait_log("tools/loose.js"), "the default export must be");
    assert_has(&client.wait_log("tools/beside.js"), "move it into the default export");
    assert_has(&client.wait_log("tools/latin.js:2: "), "not valid UTF-8");
}
