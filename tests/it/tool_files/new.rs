//! `zeromcp new`.

use serde_json::json;

use super::HELLO;
use crate::support::{Mock, Project, assert_has};

#[test]
fn a_new_file_works_as_written() {
    let project = Project::new();
    insta::assert_snapshot!(project.run(["new", "greet"]), @"
    exit code: 0
    --- stdout
    Created tools/greet.js, a new tool. Try it: zeromcp call greet name=World
    ");
    project.run(["new", "team/wave.ts"]).success();
    for name in ["greet", "team__wave"] {
        assert_eq!(project.run(["call", name, "name=Ada"]).success().stdout, "Hello, Ada!\n");
    }
    assert_has(&project.read("tools/team/wave.ts"), r#"from "../zeromcp""#);
    assert_has(&project.read("tools/zeromcp.d.ts"), "interface Context");
}

#[test]
fn a_remote_tools_name_gives_its_wrapper() {
    let server = Mock::stdio().list(
        "tools",
        [json!({
            "name": "find", "description": "Finds issues.\n\nNewest first.",
            "annotations": { "readOnlyHint": true },
            "inputSchema": { "type": "object", "required": ["repo"], "properties": {
                "repo": { "type": "string", "description": "Such as acme/app" },
                "state": { "enum": ["open", "closed"] },
                "max-count": { "type": ["integer", "null"] },
                "labels": { "type": "array", "items": { "type": "string" } },
            }},
        })],
    );
    let project = Project::with_servers([("github", &server)]);
    insta::assert_snapshot!(project.run(["new", "github.find"]), @"
    exit code: 0
    --- stdout
    Created tools/github/find.js, which wraps the remote github__find
    With its own execute it loses readOnlyHint, and read_only profiles hide it. If it only reads, put the file's annotations line back.
    ");
    insta::assert_snapshot!(project.read("tools/github/find.js"), @r#"
    // Replaces the remote tool of this name, and inherits each field left out here.
    //
    // Finds issues.
    //
    // Newest first.

    /**
     * @typedef {{
     *   repo: string; // Such as acme/app
     *   state?: "open" | "closed";
     *   "max-count"?: number | null;
     *   labels?: Array<string>;
     * }} Args
     */

    /** @type {import("../zeromcp").Tool<Args>} */
    export default {
      // These are not inherited. Put them back if they hold for your code too.
      // annotations: { readOnlyHint: true },
      async execute(args, ctx) {
        // Change the arguments before this line, or the result after it.
        const result = await ctx.next(args);
        return result;
      },
    };
    "#);
    let client = project.serve();
    assert_eq!(client.call("github__find", json!({ "repo": "a" })).text(), r#"find {"repo":"a"}"#);
    client.wait_log("overrides remote");
    assert_has(&project.run(["new", "github/fnid"]).stdout, "github lists none of that name");
}

#[test]
fn a_servers_text_stays_text_in_the_wrapper() {
    let text = "*/ throw 1; /*\n*/ throw 2\u{2028}throw 3\rthrow 4 \"' `${throw}` *\0/";
    let properties = json!({ text: { "description": text, "enum": [text], "type": text } });
    let definition = json!({
        "name": text, "description": text, "annotations": { "readOnlyHint": text },
        "inputSchema": { "type": "object", "properties": properties },
    });
    let server = Mock::stdio().list("tools", [definition]);
    for extension in ["js", "ts"] {
        let project = Project::with_servers([("up", &server)]);
        let name = project.serve().tool_names().remove(0);
        project.run(["new", &format!("{name}.{extension}")]).success();
        let client = project.serve();
        assert_eq!(client.call(&name, json!({})).text(), format!("{text} {{}}"));
        client.wait_log("overrides remote");
    }
}

#[test]
fn the_wrapper_goes_where_it_gets_the_right_name() {
    let server = Mock::stdio().tools(["find", "_hidden"]);
    for (mut config, name, file) in [
        (json!({ "separator": "_" }), "up_find", "tools/up/find.js"),
        (json!({}), "up___hidden", "tools/up___hidden.js"),
        (json!({ "namespacing": { "a": { "prefix": "up" } } }), "up__find", "tools/a/find.js"),
        (json!({ "namespacing": { "up": { "prefix": "b" } } }), "up__find", "tools/up__find.js"),
        (
            json!({ "tools": [{ "path": "a", "prefix": "a" }, { "path": "b", "prefix": "up" }] }),
            "up/find",
            "b/find.js",
        ),
    ] {
        config["mcpServers"] = json!({ "up": server.entry() });
        let project = Project::with_config(config);
        project.run(["new", name]).success();
        assert_has(&project.read(file), "ctx.next");
        project.serve().wait_log("overrides remote");
    }
}

#[test]
fn nothing_is_overwritten() {
    let project = Project::new();
    project.file("tools/a.js", "broken {").file("tools/b.ts", HELLO).file("tools/zeromcp.d.ts", "");
    insta::assert_snapshot!(project.run(["new", "a"]), @"
    exit code: 2
    --- stderr
    error: a already has the file tools/a.js
    hint: edit that file, or pick another name
    ");
    assert_has(&project.run(["new", "b"]).exits(2).stderr, "tools/b.ts");
    project.run(["new", "c"]).success();
    assert_eq!([project.read("tools/a.js"), project.read("tools/zeromcp.d.ts")], ["broken {", ""]);
}

#[test]
fn a_name_that_would_not_be_a_tools_is_refused() {
    let project = Project::new();
    for name in ["../up", "/root", "a b", "_helper", "a/", "", &"long".repeat(20)] {
        project.run(["new", name]).exits(2);
    }
    assert!(!project.path("tools").exists());
}

#[test]
fn only_the_server_that_the_name_points_to_must_be_up() {
    let server = Mock::http().stop();
    let project = Project::with_servers([("up", &server)]);
    project.run(["new", "mine"]).success();
    assert_has(&project.run(["new", "up__find"]).exits(1).stderr, "up is not available");
    assert!(!project.path("tools/up").exists());
}

#[test]
fn a_path_into_a_tools_folder_is_taken_as_one() {
    let project = Project::new();
    assert_has(&project.run(["new", "tools/bar.js"]).stdout, "Created tools/bar.js");
    assert_has(&project.run(["new", "./tools/a/b.ts"]).stdout, "zeromcp call a__b ");
    for folder in ["tools", "tools/a"] {
        let inside = project.zeromcp(["new", "sub"]).current_dir(project.path(folder));
        assert_has(&inside.run().exits(2).stderr, "inside a tools folder");
    }
    project.config(json!({ "tools": ["tools", { "path": "more", "prefix": "my" }] }));
    assert_has(
        &project.run(["new", "more/c"]).stdout,
        "more/c.js, a new tool. Try it: zeromcp call my__c ",
    );
}

#[test]
fn a_name_that_is_nearly_a_remote_tools_or_a_hidden_ones_is_pointed_out() {
    let server = Mock::stdio().tools(["create_issue", "delete_issue"]);
    let entry = server.entry_with(json!({ "exclude": ["delete_*"] }));
    let project = Project::with_config(json!({ "mcpServers": { "github": entry } }));
    assert_has(
        &project.run(["new", "github__craete_issue"]).stdout,
        "Did you mean github__create_issue?",
    );
    assert!(!project.run(["new", "github__update_issue"]).success().stdout.contains("Did you"));
    assert_has(
        &project.run(["new", "github__delete_issue"]).exits(2).stderr,
        r#""exclude" of github"#,
    );
}
