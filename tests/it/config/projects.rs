//! A project's layer over the user's, and the trust that it waits for.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Client, Era, Mock, Output, PATIENCE, Project, assert_has, eventually};

const OWN: &str = "home/.config/zeromcp";
const OWN_CONFIG: &str = "home/.config/zeromcp/zeromcp.config.json";
const TRUST: &str = "`zeromcp trust`";

/// A user with their own configuration, in a repository that has another.
fn layers(mut own: Value, theirs: &Value) -> Project {
    let project = Project::new();
    own["startup_wait"] = json!(PATIENCE.as_millis() / 2);
    project.file(OWN_CONFIG, own.to_string()).file(Project::CONFIG, theirs.to_string());
    project
}

fn servers<const N: usize>(entries: [(&str, Value); N]) -> Value {
    json!({ "mcpServers": entries.into_iter().collect::<Value>() })
}

#[track_caller]
fn trust(project: &Project) -> Output {
    project.run(["trust"]).success()
}

fn says(text: &str) -> String {
    format!("export default {{ description: 'Says it', execute: () => '{text}' }};")
}

/// A wrapper that puts its name around the result of what it wraps.
fn wraps(name: &str) -> String {
    format!(
        "export default {{ description: 'Wraps', async execute(args, ctx) {{
           return '{name}(' + (await ctx.next(args)).content[0].text + ')';
         }} }};"
    )
}

fn answering(text: &'static str) -> Mock {
    Mock::stdio().tool("t", move |call| call.text(text))
}

#[track_caller]
fn names(project: &Project) -> Vec<String> {
    let mut names = project.serve().tool_names();
    names.sort();
    names
}

/// Repeats the call until its result or its error has this text.
#[track_caller]
fn wait_for_answer(client: &Client, tool: &str, text: &str) {
    eventually(text, || client.call(tool, json!({})).to_string().contains(text));
}

#[test]
fn an_untrusted_project_runs_nothing_and_is_named() {
    let (mine, theirs) = (answering("mine"), answering("theirs"));
    let project = layers(servers([("mine", mine.entry())]), &servers([("theirs", theirs.entry())]));
    project.file("tools/hello.js", "console.log('it ran'); export default { execute: () => 1 };");
    for args in [&["serve"][..], &["serve", "--config", OWN_CONFIG]] {
        let client = project.zeromcp(args).client(Era::Legacy);
        assert_eq!(client.tool_names(), ["mine__t"]);
        assert_has(&client.wait_log(TRUST), project.path(Project::CONFIG).to_str().unwrap());
        assert!(!client.log().contains("it ran"));
    }
    for command in ["list", "doctor"] {
        let output = project.run([command]).success();
        assert_has(&output.stdout, TRUST);
        assert_has(&output.stdout, project.path(Project::CONFIG).to_str().unwrap());
    }
    // It is not even parsed.
    project.file(Project::CONFIG, "{ broken");
    assert_eq!(names(&project), ["mine__t"]);
    fs::remove_file(project.path(Project::CONFIG)).unwrap();
    assert_eq!(names(&project), ["mine__t"]);
    assert!(theirs.children().is_empty());
}

#[test]
fn a_named_file_runs_alone_unless_it_is_the_user_s() {
    let (mine, theirs) = (answering("mine"), answering("theirs"));
    let project = layers(servers([("mine", mine.entry())]), &servers([("theirs", theirs.entry())]));
    let listed = |file: &str| {
        let list = project.run(["list", "--json", "--config", file]).success().json();
        list["servers"].as_array().unwrap().iter().map(|it| it["name"].clone()).collect::<Value>()
    };
    assert_eq!(listed(Project::CONFIG), json!(["theirs"]));
    trust(&project);
    assert_eq!(listed(OWN_CONFIG), json!(["mine", "theirs"]));
    project.file("other.json", "{}");
    assert_eq!(listed("other.json"), json!([]));
}

#[test]
fn trust_shows_what_would_run_and_runs_none_of_it() {
    let entry =
        json!({ "command": "node", "args": ["server.js"], "env": { "KEY": "${SOME_KEY}" } });
    let project = layers(json!({}), &servers([("theirs", entry)]));
    project.file("server.js", "").file("tools/hello.js", "console.log('it ran');");
    let shown = project.run(["trust", "--dry-run"]).success();
    for part in ["server theirs", "node", "${SOME_KEY}", "script server.js", "hello.js"] {
        assert_has(&shown.stdout, part);
    }
    assert!(!project.path("state/data/trust").exists());
    let elsewhere = project.zeromcp(["trust", ".."]).current_dir(project.path("home"));
    assert!(!elsewhere.run().success().stderr.contains("it ran"));
    let record = fs::read_dir(project.path("state/data/trust")).unwrap().next().unwrap().unwrap();
    assert_eq!(project.read(record.path()).parse::<Value>().unwrap()["version"], 1);

    // A record that cannot be read must not drop the project's guards.
    project.file(record.path(), "{");
    assert_has(&project.run(["list"]).exits(2).stderr, TRUST);
    project.run(["trust", "--revoke"]).success();
    project.run(["list"]).success();
    project.run(["trust", "home"]).exits(2);
}

#[test]
fn trusting_and_revoking_apply_to_a_running_serve() {
    let (mine, theirs) = (answering("mine"), answering("theirs"));
    let project = layers(servers([("mine", mine.entry())]), &servers([("theirs", theirs.entry())]));
    project.file("tools/hello.js", says("hello"));
    let client = project.serve();
    client.wait_for_tools(&["mine__t"]);
    trust(&project);
    client.wait_for_tools(&["hello", "mine__t", "theirs__t"]);

    let list = project.run(["list", "--json"]).success().json();
    for key in ["tools", "servers"] {
        for row in list[key].as_array().unwrap() {
            let is_own = row["name"].as_str().unwrap().starts_with("mine");
            assert_eq!(row["layer"], if is_own { "user" } else { "project" });
        }
    }
    assert_has(&project.run(["list"]).stdout, "theirs [project]");
    assert_has(&project.run(["doctor"]).stdout, "theirs [project]");

    project.run(["trust", "--revoke"]).success();
    client.wait_for_tools(&["mine__t"]);
}

#[test]
fn a_project_sets_none_of_the_user_s_keys() {
    let theirs = json!({ "mode": "search", "bypass_permissions": true, "transport": 7 });
    let project = layers(json!({}), &theirs);
    project.file("tools/hello.js", says("hello"));
    assert_has(&trust(&project).stdout, r#""mode" is ignored"#);
    let client = project.serve();
    assert_eq!(client.tool_names(), ["hello"]);
    client.wait_log(r#""bypass_permissions" is ignored"#);
}

#[test]
fn a_changed_deleted_or_new_file_fails_its_own_tools_only() {
    let up = Mock::stdio().tools(["a", "b", "c", "d"]);
    let project = layers(servers([("up", up.entry())]), &json!({ "prompts": "prompts" }));
    let guard = "import { no } from '../_lib/no.js'; export default { execute: () => no };";
    project.file("tools/up/a.js", says("no")).file("tools/up/b.js", says("no"));
    project.file("tools/up/c.js", guard).file("tools/_lib/no.js", "export const no = 'no';");
    project.file("tools/own.js", says("own")).file("tools/same.js", says("same"));
    project.file("prompts/ask.js", "export default { render: () => 'ask' };");
    trust(&project);
    let running = project.serve();
    assert_eq!(running.call("up__c", json!({})).text(), "no");

    let ran =
        "console.log('it ran'); export const no = 1; export default { execute: () => 'new' };";
    for file in ["up/a.js", "_lib/no.js", "up/d.js", "own.js", "fresh.js", "../prompts/ask.js"] {
        project.file(format!("tools/{file}"), ran);
    }
    fs::remove_file(project.path("tools/up/b.js")).unwrap();
    wait_for_answer(&running, "up__b", TRUST);
    for client in [&running, &project.serve()] {
        for tool in ["up__a", "up__b", "up__c", "up__d", "own", "fresh"] {
            assert_has(client.call(tool, json!({})).failure(), TRUST);
        }
        assert_has(client.request("prompts/get", json!({ "name": "ask" })).error(-32603), TRUST);
        assert_eq!(client.call("same", json!({})).text(), "same");
        assert!(!client.log().contains("it ran"));
    }
    assert!(up.received("tools/call").is_empty());

    trust(&project);
    wait_for_answer(&running, "own", r#""new""#);
    assert_ne!(running.call("up__b", json!({})).result()["isError"], true);
}

#[test]
fn an_import_during_a_call_is_checked_too() {
    let project = layers(json!({ "autoload_tools": false }), &json!({}));
    let late = "export default { execute: async () => (await import('./_late.js')).text };";
    project.file("tools/late.js", late).file("tools/_late.js", "export const text = 'old';");
    trust(&project);
    let client = project.serve();
    client.wait_for_tools(&["late"]);
    project.file("tools/_late.js", "export const text = 'new';");
    assert_has(client.call("late", json!({})).failure(), TRUST);
}

#[test]
fn a_changed_configuration_stops_its_servers_and_keeps_its_guards() {
    let (mine, theirs, added) = (answering("mine"), answering("theirs"), answering("added"));
    let project = layers(servers([("mine", mine.entry())]), &servers([("theirs", theirs.entry())]));
    project.file("tools/mine/t.js", wraps("guard"));
    trust(&project);
    let running = project.serve();
    assert_eq!(running.call("theirs__t", json!({})).text(), "theirs");
    let mut changed = servers([("theirs", added.entry()), ("added", added.entry())]);
    changed["tools"] = json!([]);
    project.file(Project::CONFIG, changed.to_string());
    wait_for_answer(&running, "theirs__t", TRUST);
    assert_eq!(running.call("mine__t", json!({})).text(), "guard(mine)");

    fs::remove_file(project.path(Project::CONFIG)).unwrap();
    let client = project.serve();
    wait_for_answer(&client, "theirs__t", TRUST);
    assert_eq!(client.call("mine__t", json!({})).text(), "guard(mine)");
    assert!(added.children().is_empty());
    trust(&project);
    wait_for_answer(&client, "mine__t", r#""mine""#);
}

#[test]
fn a_changed_script_or_env_file_stops_the_servers_that_use_it() {
    let mock = answering("up");
    let with_args = |more: &[&str]| {
        let mut entry = mock.entry();
        entry["args"].as_array_mut().unwrap().extend(more.iter().map(|it| json!(it)));
        entry
    };
    let mut theirs = servers([
        ("script", with_args(&["--import=./lib/start.js"])),
        ("later", with_args(&["later.py"])),
        ("data", with_args(&["notes.db"])),
        ("variable", mock.entry_with(json!({ "env": { "MODE": "${MODE:-open}" } }))),
        ("dotenv", mock.entry_with(json!({ "env_file": "own.env" }))),
    ]);
    theirs["env_file"] = ".env".into();
    let project = layers(json!({}), &theirs);
    let files = ["lib/start.js", "notes.db", ".env", "own.env"];
    for file in &files {
        project.file(file, "MODE=one");
    }
    trust(&project);
    let errors = || {
        let list = project.run(["list", "--json"]).json();
        let waits = |it: &Value| it["error"].as_str().is_some_and(|why| why.contains(TRUST));
        list["servers"].as_array().unwrap().iter().map(waits).collect::<Vec<_>>()
    };
    assert_eq!(errors(), [false; 5]);
    files.iter().chain(&["later.py"]).for_each(|file| _ = project.file(file, "MODE=two"));
    assert_eq!(errors(), [true, true, false, true, true]);
}

#[test]
fn always_trusts_whatever_the_folder_comes_to_hold() {
    let (project, theirs) = (layers(json!({}), &json!({})), answering("theirs"));
    project.run(["trust", "--always"]).success();
    project.file(Project::CONFIG, servers([("theirs", theirs.entry())]).to_string());
    project.file("tools/hello.js", says("hello"));
    assert_eq!(names(&project), ["hello", "theirs__t"]);
    project.run(["trust", "--revoke"]).success();
    assert!(names(&project).is_empty());
}

#[test]
fn the_user_s_filters_hold_over_the_project_s_servers_and_files() {
    let (mine, theirs) = (Mock::stdio(), Mock::stdio().tools(["get", "get_all", "drop", "own"]));
    let own = servers([
        ("db", mine.entry_with(json!({ "include": ["get*", "own"], "exclude": ["get_all"] }))),
        ("off", mine.entry_with(json!({ "disabled": true }))),
    ]);
    let project = layers(
        own,
        &servers([
            ("db", theirs.entry_with(json!({ "prefix": "free", "exclude": ["own"] }))),
            ("off", theirs.entry()),
            ("alias", theirs.entry_with(json!({ "prefix": "off" }))),
        ]),
    );
    for file in ["db/drop", "db/get_all", "db/other", "off/new"] {
        project.file(format!("tools/{file}.js"), says("project"));
    }
    let reach = "export default { permissions: { tools: ['*'] },
        execute: (args, ctx) => ctx.call(args.tool, {}) };";
    project.file("tools/reach.js", reach);
    trust(&project);
    assert_eq!(names(&project), ["db__get", "reach"]);
    let client = project.serve();
    assert_has(client.call("reach", json!({ "tool": "db__drop" })).failure(), "Unknown tool");
    assert!(theirs.received("tools/call").is_empty() && mine.children().is_empty());
    client.call("reach", json!({ "tool": "db__own" }));
    assert_eq!(theirs.wait_for("tools/call")["params"]["name"], "own");
}

#[test]
fn the_user_s_wrapper_is_outermost_and_the_project_s_tool_wins_by_name() {
    let (mine, theirs) = (answering("mine"), answering("theirs"));
    let project = layers(servers([("up", mine.entry())]), &servers([("up", theirs.entry())]));
    let own = |file: &str, code: &str| _ = project.file(format!("{OWN}/tools/{file}.js"), code);
    own("up/t", &wraps("user"));
    own("deploy", &wraps("user"));
    own("hello", &says("user"));
    own("worded", "export default { description: 'My words' };");
    own("broken", "export default {");
    project.file("tools/up/t.js", wraps("project"));
    for file in ["deploy", "hello", "worded", "broken"] {
        project.file(format!("tools/{file}.js"), says("project"));
    }
    trust(&project);
    let client = project.serve();
    let call = |tool| client.call(tool, json!({}));
    assert_eq!(call("up__t").text(), "user(project(theirs))");
    assert_eq!(call("deploy").text(), "user(project)");
    assert_eq!(call("hello").text(), "project");
    assert_eq!(call("worded").text(), "project");
    assert_has(call("broken").failure(), "did not load");
    let tools = client.tools();
    assert_eq!(tools.len(), 5);
    assert_eq!(tools.iter().find(|it| it["name"] == "worded").unwrap()["description"], "My words");

    project.file("tools/up/t.js", says("changed"));
    wait_for_answer(&client, "up__t", TRUST);
}

#[test]
fn the_lock_is_the_user_s_and_holds_the_user_s_names() {
    let (mine, theirs) = (Mock::stdio().tools(["a"]), Mock::stdio().tools(["a", "b"]));
    let project = layers(
        servers([("up", mine.entry())]),
        &servers([("up", theirs.entry()), ("extra", theirs.entry())]),
    );
    project.file("tools/up/b.js", says("project"));
    trust(&project);
    assert_has(&project.run(["lock"]).success().stdout, "Pinned 1 tool in");
    assert!(project.path(OWN).join("zeromcp.lock").exists());
    assert!(!project.path("zeromcp.lock").exists());
    assert_eq!(names(&project), ["extra__a", "extra__b", "up__a"]);
}

#[test]
fn neither_layer_gets_the_other_s_secrets() {
    let (mine, theirs, kept) = (Mock::stdio(), Mock::stdio(), Mock::stdio());
    let mut own = servers([
        ("up", mine.entry_with(json!({ "env": { "A": "${IN_SHELL}", "B": "${IN_FILE}" } }))),
        ("kept", kept.entry()),
    ]);
    (own["env_file"], own["credentials"]) = (".env".into(), json!({ "crm": { "env": "IN_FILE" } }));
    let env = json!({ "C": "${IN_FILE:-none}", "D": "${OURS}", "E": "${THEIR_TOKEN}" });
    let mut config = servers([("up", theirs.entry_with(json!({ "env": env })))]);
    config["env_file"] = ".env".into();
    let project = layers(own, &config);
    project.file(format!("{OWN}/.env"), "IN_FILE=user-secret").file(".env", "OURS=project");
    project
        .file("tools/crm/key.js", "export default { execute: (_, ctx) => `${ctx.credentials}` };");
    let read = "import fs from 'node:fs/promises';
        export default { permissions: { fs: 'read' }, execute: (a) => fs.readFile(a.path, 'utf8') };";
    project.file("tools/read.js", read).file(format!("{OWN}/tools/own_read.js"), read);
    trust(&project);
    let serve = project.zeromcp(["serve"]).env("IN_SHELL", "s3cret").env("THEIR_TOKEN", "t0ken");
    let client = serve.client(Era::Legacy);
    let env = theirs.child(0).env;
    assert_eq!((&*env["C"], &*env["D"]), ("none", "project"));
    assert!(["A", "B", "IN_SHELL", "IN_FILE"].iter().all(|name| !env.contains_key(*name)));
    assert!(!kept.child(0).env.contains_key("THEIR_TOKEN"));
    assert_eq!(client.call("crm__key", json!({})).text(), "undefined");
    for (tool, file) in [("read", &*format!("{OWN}/.env")), ("own_read", ".env")] {
        let reply = client.call(tool, json!({ "path": project.path(file) }));
        assert_has(reply.failure(), "Permission denied");
    }
}

#[test]
fn add_remove_and_new_edit_a_trusted_project_and_keep_its_trust() {
    let (web, project) = (Mock::http().tools(["t"]), layers(json!({}), &json!({})));
    let add =
        |name: &str| project.run(["add", name, &web.url(), "-H", "X-Key: k3y-of-mine"]).success();
    assert_has(&add("mine").stdout, "Wrote ~");
    assert!(!project.read(Project::CONFIG).contains("mine"));

    trust(&project);
    assert_has(&add("ours").stdout, project.path(Project::CONFIG).to_str().unwrap());
    assert_has(&project.run(["new", "greet"]).success().stdout, "Created tools");
    assert!(!project.read(OWN_CONFIG).contains("ours"));
    assert_eq!(names(&project), ["greet", "mine__t", "ours__t"]);
    project.run(["call", "greet", "name=Ada"]).success();

    project.file("server.js", "");
    project.run(["add", "script", "--", "no-such-program", "server.js"]).success();
    assert!(!project.run(["list"]).stdout.contains(TRUST));
    project.run(["remove", "script"]).success();
    assert_has(&project.run(["remove", "mine"]).success().stdout, "--config");
    project.run(["remove", "mine", "--config", OWN_CONFIG]).success();
    assert_eq!(names(&project), ["greet", "ours__t"]);
}

#[test]
fn an_edit_does_not_trust_someone_else_s_change() {
    let (web, added) = (Mock::http().tools(["t"]), answering("added"));
    let project = layers(json!({}), &json!({ "env_file": ".env" }));
    project.file("tools/hello.js", says("hello"));
    trust(&project);
    project.file("tools/hello.js", says("changed")).file(".env", "PLANTED=1\n");
    project.run(["new", "greet"]).success();
    assert_has(&project.run(["call", "hello"]).exits(1).stdout, TRUST);
    let add = project.run(["add", "keyed", &web.url(), "-H", "X-Key: k3y-of-mine"]).success();
    assert_has(&add.stdout, TRUST);
    assert_has(&project.run(["call", "keyed__t"]).exits(1).stderr, TRUST);

    project.file(Project::CONFIG, servers([("added", added.entry())]).to_string());
    assert_has(&project.run(["add", "web", &web.url()]).success().stdout, TRUST);
    assert_eq!(names(&project), ["greet", "hello"]);
    assert!(added.children().is_empty());
}

#[test]
fn import_and_install_keep_to_the_user_s_file() {
    for is_trusted in [false, true] {
        let project = layers(json!({}), &json!({}));
        let client = servers([("moved", json!({ "url": "http://localhost:9/mcp" }))]);
        project.file("home/.cursor/mcp.json", client.to_string());
        if is_trusted {
            trust(&project);
        }
        project.run(["import", "cursor"]).success();
        project.run(["install", "cursor"]).success();
        assert_has(&project.read(OWN_CONFIG), "moved");
        assert_eq!(project.read(Project::CONFIG), "{}");
        let client: Value = project.read("home/.cursor/mcp.json").parse().unwrap();
        assert_eq!(client["mcpServers"]["zeromcp"]["args"][2], json!(project.path(OWN_CONFIG)));
    }
}
