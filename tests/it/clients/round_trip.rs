//! The whole move and the whole way back, for each client's format.
//!
//! Each sample has a child `notes` and an HTTP server `web`, with a secret each.

use std::path::Path;

use serde_json::{Value, json};

use super::{CLAUDE_CODE, CODEX, CURSOR, GEMINI, USER_CONFIG, WINDSURF, in_apps, keys, parsed};
use crate::support::{Era, Mock, Project};

#[test]
fn claude_desktop() {
    let path = in_apps("Claude/claude_desktop_config.json");
    round_trip("claude-desktop", &path, "mcpServers", include_str!("samples/claude-desktop.jsonc"));
}

#[test]
fn claude_code() {
    round_trip("claude-code", CLAUDE_CODE, "mcpServers", include_str!("samples/claude-code.jsonc"));
}

#[test]
fn cursor() {
    round_trip("cursor", CURSOR, "mcpServers", include_str!("samples/cursor.jsonc"));
}

#[test]
fn vscode() {
    let path = in_apps("Code/User/mcp.json");
    round_trip("vscode", &path, "servers", include_str!("samples/vscode.jsonc"));
}

#[test]
fn windsurf() {
    round_trip("windsurf", WINDSURF, "mcpServers", include_str!("samples/windsurf.jsonc"));
}

#[test]
fn codex() {
    round_trip("codex", CODEX, "mcp_servers", include_str!("samples/codex.toml"));
}

#[test]
fn gemini() {
    round_trip("gemini", GEMINI, "mcpServers", include_str!("samples/gemini.jsonc"));
}

#[test]
fn zed() {
    let path = "home/.config/zed/settings.json";
    round_trip("zed", path, "context_servers", include_str!("samples/zed.jsonc"));
}

#[test]
fn opencode() {
    let path = "home/.config/opencode/opencode.jsonc";
    round_trip("opencode", path, "mcp", include_str!("samples/opencode.jsonc"));
}

fn round_trip(client: &str, path: &str, key: &str, sample: &str) {
    let (notes, web) = (Mock::stdio().tools(["read"]), Mock::http().tools(["fetch"]));
    let project = Project::new();
    let original = sample
        .replace("@COMMAND@", &notes.entry()["command"].as_str().unwrap().replace('\\', r"\\"))
        .replace("@ADDRESS@", notes.entry()["args"][0].as_str().unwrap())
        .replace("@URL@", &web.url())
        .replace("@ROOT@", &project.root_in_json());
    let as_it_was = parsed(project.file(path, &original), path);

    let import = project.run(["import"]).success();
    assert!(!import.stdout.contains('!'), "something was not carried over:\n{import}");
    assert!(notes.children().is_empty() && web.everything().is_empty(), "import ran a server");
    assert_eq!(project.read(path), original);

    let install = project.run(["install", client]).success();
    let installed = project.read(path);
    assert_eq!(keys(&parsed(&project, path)[key]), ["zeromcp"]);
    for text in [&import.to_string(), &install.to_string(), &project.read(USER_CONFIG), &installed]
    {
        assert!(!text.contains("s3cret"), "{text}");
    }
    serves_both(
        &project,
        &parsed(&project, path)[key]["zeromcp"],
        client == "claude-code",
        &notes,
        &web,
    );

    for again in [&["import"][..], &["install", client]] {
        assert!(project.run(again).success().stdout.ends_with("Nothing to change.\n"));
    }
    project.run(["uninstall", client]).success();
    assert_eq!(project.read(path), original);

    // The same, after the client has saved its file again.
    project.run(["install", client]).success();
    project.file(path, installed + "\n").run(["uninstall", client]).success();
    assert_eq!(parsed(&project, path).to_string(), as_it_was.to_string());
    assert_eq!(comments(&project.read(path)), comments(&original));
    assert!(project.run(["uninstall", client]).success().stdout.ends_with("Nothing to change.\n"));
}

/// Launches the entry as a desktop client would, with none of the shell's variables.
fn serves_both(project: &Project, entry: &Value, in_project: bool, notes: &Mock, web: &Mock) {
    let words = match &entry["command"] {
        Value::Array(words) => words.clone(),
        command => [std::slice::from_ref(command), entry["args"].as_array().unwrap()].concat(),
    };
    let mut words = words.iter().map(|word| word.as_str().unwrap());
    let program = dunce::canonicalize(crate::support::executable()).unwrap();
    assert_eq!(Path::new(words.next().unwrap()), program);

    let words =
        words.map(|word| word.replace("${workspaceFolder}", project.root().to_str().unwrap()));
    let folder = if in_project { project.root() } else { Path::new("/") };
    let client = project.zeromcp(words).current_dir(folder).client(Era::Legacy);
    client.wait_for_tools(&["notes__read", "web__fetch"]);
    assert_eq!(client.call("web__fetch", json!({})).text(), "fetch {}");
    assert_eq!(web.wait_for("tools/call").header("authorization"), Some("Bearer w3b-s3cret"));
    let child = notes.child(0);
    assert_eq!(child.args, ["--root", "my notes"]);
    assert_eq!([&child.env["NOTES_API_KEY"], &child.env["REGION"]], ["n0tes-s3cret", "eu"]);
}

fn comments(text: &str) -> Vec<&str> {
    let start = |line: &str| ["// ", "/* ", "# "].iter().find_map(|mark| line.find(mark));
    let mut comments: Vec<_> = text.lines().filter_map(|line| line.get(start(line)?..)).collect();
    comments.sort_unstable();
    comments
}
