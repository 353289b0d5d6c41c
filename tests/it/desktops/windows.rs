//! Shims, consoles, drive letters and access lists.

use std::os::windows::process::CommandExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Era, Mock, Project, fixture, is_wine};

/// Lays out `npx` as Node's installer does: a shell script, and a shim that passes its arguments on.
fn with_npx(project: &Project) -> &Project {
    project.file("Program Files/nodejs/npx", "#!/bin/sh\n");
    project.file("Program Files/nodejs/npx.cmd", format!("@\"{}\" %*\r\n", fixture().display()))
}

fn address(mock: &Mock) -> Value {
    mock.entry()["args"][0].clone()
}

#[test]
fn a_bare_npx_is_found_as_a_shim_and_its_arguments_stay_text() {
    let mut awkward = vec!["two words", "", r#"say "hi""#, "a&echo b", r"C:\a b\", "^|<>!"];
    // Wine's cmd expands variables a second time, so that nothing can get a `%` through it.
    if !is_wine() {
        awkward.extend(["100%", "%PATH%"]);
    }
    let mock = Mock::stdio().tools(["echo"]);
    let args = [vec![address(&mock)], awkward.iter().map(|it| json!(it)).collect()].concat();
    let project = Project::with_config(
        json!({ "mcpServers": { "acme": { "command": "npx", "args": args } } }),
    );
    let mut serve = with_npx(&project).zeromcp(["serve"]);
    // Clients that are built on the official SDKs do not pass this variable on.
    serve.command.env_remove("PATHEXT");
    let client = serve.env("PATH", project.path("Program Files/nodejs")).client(Era::Legacy);
    assert_eq!(client.call("acme__echo", json!({})).text(), "echo {}");
    assert_eq!(mock.child(0).args, awkward);
}

#[test]
fn an_entrys_path_is_searched_in_whatever_case_it_is_written() {
    let (mock, project) = (Mock::stdio().tools(["echo"]), Project::new());
    let env = json!({ "Path": project.path("Program Files/nodejs") });
    let entry = json!({ "command": "npx", "args": [address(&mock)], "env": env });
    with_npx(&project).config(json!({ "mcpServers": { "acme": entry } }));
    project.run(["call", "acme__echo"]).success();
}

#[test]
fn a_command_line_in_one_string_keeps_its_backslashes() {
    for quote in ["", "\""] {
        let (mock, project) = (Mock::stdio().tools(["echo"]), Project::new());
        let (npx, address) = (project.path(r"Program Files\nodejs\npx"), address(&mock));
        let (npx, address) = (npx.display(), address.as_str().unwrap());
        let line =
            format!(r#"{quote}{npx}{quote} {address} C:\new\table "D:\My Files" \\host\share"#);
        let file = json!({ "mcpServers": { "acme": { "command": line } } });
        with_npx(&project).file("home/.cursor/mcp.json", file.to_string());
        project.run(["import"]).success();
        project.run(["call", "acme__echo"]).success();
        assert_eq!(mock.child(0).args, [r"C:\new\table", r"D:\My Files", r"\\host\share"]);
    }
}

#[test]
fn a_secret_is_kept_from_other_servers_in_whatever_case_it_is_named() {
    let (owner, other) = (Mock::stdio(), Mock::stdio());
    let entry = owner.entry_with(json!({ "env": { "KEY": "${acme_token}" } }));
    let project =
        Project::with_config(json!({ "mcpServers": { "owner": entry, "other": other.entry() } }));
    project.zeromcp(["list"]).env("ACME_TOKEN", "tulip-7731").run().success();
    assert_eq!(owner.child(0).env["KEY"], "tulip-7731");
    assert!(!other.child(0).env.values().any(|value| value == "tulip-7731"));
}

#[test]
fn a_child_opens_no_console_window() {
    const DETACHED_PROCESS: u32 = 0x8;
    let (direct, behind_zeromcp) = (Mock::stdio(), Mock::stdio());

    // A program without a console that takes no care gives its child a window.
    let mut careless = Command::new("cmd");
    careless.arg("/c").arg(fixture()).arg(address(&direct).as_str().unwrap());
    let mut careless = careless.creation_flags(DETACHED_PROCESS).spawn().unwrap();
    assert!(direct.child(0).has_window, "this test needs a desktop");
    direct.child(0).exit(0);
    careless.wait().unwrap();

    let project = Project::with_servers([("acme", &behind_zeromcp)]);
    let mut serve = project.zeromcp(["serve"]);
    serve.command.creation_flags(DETACHED_PROCESS);
    let _client = serve.client(Era::Legacy);
    assert!(!behind_zeromcp.child(0).has_window);
}

#[test]
fn paths_in_a_tool_file_may_have_drives_and_shares() {
    let cases = [
        (r"path.join('\\\\host\\share', 'a', '..', 'b.txt')", "//host/share/b.txt"),
        (r"path.resolve('\\\\host\\share\\a', '..\\..')", "//host/share/"),
        (r"path.dirname('\\\\host\\share\\a')", "//host/share/"),
        (r"path.join('\\', '\\a')", "/a"),
        (r"path.resolve('D:\\a', '\\b')", "D:/b"),
        (r"path.relative('C:\\Work\\a', 'c:/work/b')", "../b"),
        (r"path.relative('C:\\a', 'D:\\b')", "D:/b"),
        ("String(path.resolve('a').startsWith(process.cwd()))", "true"),
    ];
    let project = Project::new();
    let tool = "import path from 'node:path'; export default { execute: ({ code }) => eval(code) }";
    let client = project.file(r"tools\run.js", tool).serve();
    for (code, expected) in cases {
        assert_eq!(client.call("run", json!({ "code": code })).text(), expected, "{code}");
    }
}

#[test]
fn no_spelling_of_a_name_lets_a_tool_file_write_a_configuration() {
    let project = Project::with_config(json!({}));
    let tool = "import fs from 'node:fs';
        export default { permissions: { fs: 'write' }, execute: ({ to }) => fs.writeFileSync(to, '{}') }";
    let client = project.file("tools/write.js", tool).serve();
    for name in ["ZeroMCP.config.json", "zeromcp.config.json.", "zeromcp.config.json::$DATA"] {
        let reply = client.call("write", json!({ "to": format!(r"home\{name}") }));
        assert!(reply.failure().contains("zeromcp's own"), "{name}: {}", reply.failure());
    }
    client.call("write", json!({ "to": r"home\notes.json" })).text();
}

#[test]
fn a_secret_that_zeromcp_writes_is_its_owners_alone() {
    let project = Project::new();
    let entry = json!({ "command": "no-such-server", "env": { "TOKEN": "tulip-7731" } });
    project.file("home/.cursor/mcp.json", json!({ "mcpServers": { "a": entry } }).to_string());
    let (folder, file) = ("home/.config/zeromcp", "home/.config/zeromcp/zeromcp.env");
    std::fs::create_dir_all(project.path(folder)).unwrap();
    // Under Wine, a new file is open to everyone anyway.
    if !is_wine() {
        let mut icacls = Command::new("icacls");
        icacls.arg(project.path(folder)).args(["/grant", "*S-1-1-0:(OI)R"]);
        assert!(icacls.output().unwrap().status.success());
    }
    let is_open = || project.run(["doctor"]).stdout.contains("other users can read it");

    project.run(["import"]).success();
    assert!(!is_open());
    let secrets = project.read(file);
    std::fs::remove_file(project.path(file)).unwrap();
    project.file(file, secrets);
    assert!(is_open(), "a file that was written without care would pass too");
}
