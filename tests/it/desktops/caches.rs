//! `install`, when `npx` or `uvx` runs zeromcp from its cache.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Era, Project};

/// Copies the binary with `extra` bytes at its end, which make it another version.
fn unpack(project: &Project, folder: &str, extra: &str) -> PathBuf {
    let program = project.path(folder).join(format!("zeromcp{EXE_SUFFIX}"));
    let built = crate::support::executable();
    fs::create_dir_all(project.path(folder)).unwrap();
    if cfg!(windows) {
        fs::write(&program, [fs::read(built).unwrap(), extra.into()].concat()).unwrap();
    } else {
        // A file that this process had written could still be open in another test's new child.
        let script = r#"cp "$0" "$1" && printf "$2" >> "$1""#;
        let copied =
            Command::new("sh").args(["-c", script, built]).arg(&program).arg(extra).status();
        assert!(copied.unwrap().success());
    }
    program
}

fn entry(project: &Project) -> Value {
    let file: Value = serde_json::from_str(&project.read("home/.cursor/mcp.json")).unwrap();
    file["mcpServers"]["zeromcp"].clone()
}

#[test]
fn the_entry_outlives_the_cache_and_a_later_install_upgrades_it_while_it_runs() {
    let project = Project::with_config(json!({}));
    project.file("tools/hello.js", "export default { execute: () => 'hello' }");
    let install_from = |folder: &str, extra: &str| {
        let program = unpack(&project, folder, extra);
        let install = project.zeromcp_at(&program, ["install", "cursor"]);
        let said = install.env("PATH", project.path(folder)).run().success().stdout;
        fs::remove_file(program).unwrap();
        said
    };
    let said = install_from("home/.cache/uv/archive-v0/Xq3/bin", "");
    assert!(said.contains("the client gets a copy"), "{said}");

    let first = entry(&project);
    let copy = PathBuf::from(first["command"].as_str().unwrap());
    let args = first["args"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
    let client = project.zeromcp_at(&copy, args).client(Era::Legacy);
    assert_eq!(client.call("hello", json!({})).text(), "hello");

    install_from("home/.npm/_npx/5a9d/node_modules/zeromcp-gateway-linux-x64/bin", "newer");
    assert_eq!(entry(&project), first);
    assert!(fs::read(&copy).unwrap().ends_with(b"newer"));
    assert_eq!(client.call("hello", json!({})).text(), "hello");
}
