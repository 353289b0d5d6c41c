//! What a blanket `permissions.fs` leaves out.

use serde_json::{Value, json};

use super::{run, workbench};
use crate::support::{Client, Era, Project, assert_has, eventually};

const PRIVATE: [&str; 11] = [
    Project::CONFIG,
    "zeromcp.lock",
    "other/zeromcp.config.json",
    "keys/vars.env",
    "keys/shop",
    "keys/server",
    "keys/unusable",
    "keys/child.env",
    "audit.jsonl",
    "own/data/login",
    "own/cache/list",
];

fn project(fs: &Value) -> Project {
    let config = json!({
        "env_file": "keys/vars.env",
        "audit_log": "audit.jsonl",
        "credentials": { "shop": { "file": "keys/shop" } },
        "prompts": "deep/prompts",
        "remote": [
            { "name": "a", "url": "http://127.0.0.1:9/mcp", "auth": "file:keys/server", "disabled": true },
            { "name": "b", "url": "${UNSET}", "auth": "file:keys/unusable" },
            { "name": "c", "command": "c", "env_file": "keys/child.env", "disabled": true },
        ],
    });
    let project = workbench(config, &json!({ "fs": fs }));
    project.file("keys/vars.env", "A=b").file("keys/shop", "key").file("keys/server", "token");
    project.file("own/data/login", "login").file("deep/prompts/_a", "").file("mine/notes", "notes");
    project
}

fn serve(project: &Project) -> Client {
    project.zeromcp(["serve"]).env("ZEROMCP_HOME", project.path("own")).client(Era::Legacy)
}

#[track_caller]
fn assert_refused(client: &Client, operation: &str) {
    let code = format!("await fs.{operation}; return 'done'");
    assert_has(run(client, &code).failure(), "name its path in permissions.fs");
}

#[test]
fn secrets_and_configuration_are_neither_read_nor_written() {
    let project = project(&json!("write"));
    let client = serve(&project);
    for path in PRIVATE {
        assert_refused(&client, &format!("readFile('{path}')"));
        assert_refused(&client, &format!("copyFile('{path}', 'copy')"));
        assert_refused(&client, &format!("rename('{path}', 'moved')"));
        assert_refused(&client, &format!("writeFile('mine/../{path}', '')"));
    }
    let code = "await fs.rename('mine', 'keys/mine');
        await fs.stat('keys/shop');
        return fs.readFile('keys/mine/notes', 'utf8')";
    assert_eq!(run(&client, code).text(), "notes");
}

#[test]
fn code_is_read_but_not_changed_even_through_the_folders_above_it() {
    let project = project(&json!("write"));
    let client = serve(&project);
    assert_has(run(&client, "return fs.readFile('tools/run.js', 'utf8')").text(), "export default");
    for operation in [
        "writeFile('tools/new.js', '')",
        "mkdir('deep/prompts/new')",
        "unlink('tools/run.js')",
        "rename('mine/notes', 'tools/new.js')",
        "rename('deep', 'moved')",
        "rename('keys', 'moved')",
        "rename('mine', 'own/cache')",
        "rm('deep', { recursive: true })",
        // The flag creates nothing and changes nothing, should the refusal be missing.
        &format!("writeFile({}, '', {{ flag: 'wx' }})", json!(crate::support::executable())),
    ] {
        assert_refused(&client, operation);
    }
}

#[test]
#[cfg(unix)]
fn links_lead_to_none_of_them() {
    use std::os::unix::fs::symlink;

    let project = project(&json!("write"));
    project.file("lib/real/linked.js", super::HELLO);
    symlink("keys", project.path("soft")).unwrap();
    symlink("real", project.path("lib/current")).unwrap();
    symlink("../lib/current/linked.js", project.path("tools/linked.js")).unwrap();
    std::fs::hard_link(project.path("keys/shop"), project.path("hard")).unwrap();
    let client = serve(&project);
    for operation in [
        "readFile('soft/shop')",
        "readFile('hard')",
        "writeFile('lib/real/linked.js', '')",
        "unlink('lib/current')",
        "rename('lib/real', 'moved')",
    ] {
        assert_refused(&client, operation);
    }
}

#[test]
fn naming_the_path_grants_it() {
    let project = project(&json!({ "read": true, "write": ["keys/shop"] }));
    let client = serve(&project);
    let code = "await fs.appendFile('keys/shop', '!'); return fs.readFile('keys/shop', 'utf8')";
    assert_eq!(run(&client, code).text(), "key!");
    assert_refused(&client, "readFile('keys/server')");
}

#[test]
fn the_last_good_version_of_a_broken_file_is_kept_from_a_new_secret() {
    let project = workbench(json!({}), &json!({ "fs": "read" }));
    let client = project.file("key", "key").serve();
    assert_eq!(run(&client, "return fs.readFile('key', 'utf8')").text(), "key");
    project.file("tools/run.js", "export default {");
    client.wait_log("SyntaxError");
    project.config(json!({ "credentials": { "shop": { "file": "key" } } }));
    let code = "return fs.readFile('key', 'utf8').catch((error) => error.code)";
    eventually("the new secret is refused", || run(&client, code).text() == "EACCES");
}
