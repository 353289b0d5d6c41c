//! `permissions.fs`.

use serde_json::{Value, json};

use super::{run, workbench};
use crate::support::{Project, assert_has};

fn project(fs: &Value) -> Project {
    let project = workbench(json!({}), &json!({ "fs": fs }));
    project.file("in/a", "inside").file("out/b", "output").file("inner/c", "private");
    project
}

#[test]
fn each_level_grants_what_it_says() {
    for (fs, reads, writes) in
        [(json!(false), false, false), (json!("read"), true, false), (json!("write"), true, true)]
    {
        let project = project(&fs);
        let client = project.serve();
        let code = "return Promise.allSettled([fs.readFile('in/a'), fs.writeFile('new', '')])
            .then((all) => all.map((it) => it.reason?.code !== 'EACCES'))";
        assert_eq!(run(&client, code).text(), json!([reads, writes]).to_string());
        assert_eq!(project.path("new").exists(), writes);
    }
}

#[test]
fn files_are_closed_when_the_file_says_nothing() {
    let project = workbench(json!({}), &json!({}));
    let reply = run(&project.serve(), "await fs.readdir('.')");
    assert_has(reply.failure(), "is not allowed by this file's permissions.fs (allowed: none)");
}

#[test]
fn listed_paths_hold_for_every_operation() {
    let project = project(&json!({ "read": ["in"], "write": ["./out"] }));
    let client = project.serve();
    run(&client, "await fs.mkdir('out/x/y', { recursive: true })").text();
    run(&client, "await fs.copyFile('out/../in/a', 'out/x/y/a')").text();
    assert_eq!(run(&client, "return fs.readFile('out/x/y/a', 'utf8')").text(), "inside");
    for operation in [
        "readFile('inner/c')",
        "readFile('in/../inner/c')",
        "readFile('in/missing/../../inner/c')",
        "stat('inner/missing')",
        "lstat('in/..')",
        "readdir('.')",
        "writeFile('in/a', '')",
        "appendFile('out/../inner/c', '')",
        "mkdir('out/new/../../new', { recursive: true })",
        "rm('in/a')",
        "rm('out/..', { recursive: true })",
        "rename('in/a', 'out/a')",
        "rename('out/b', 'in/b')",
        "copyFile('inner/c', 'out/c')",
        "copyFile('out/b', 'in/a')",
    ] {
        assert_has(run(&client, &format!("await fs.{operation}")).failure(), "Permission denied");
    }
    assert_eq!([project.read("in/a"), project.read("inner/c")], ["inside", "private"]);
}

#[test]
#[cfg(unix)]
fn a_link_is_judged_by_where_it_leads() {
    let project = project(&json!({ "write": ["granted"] }));
    for (link, target) in [
        ("granted", "out"),
        ("out/near", "b"),
        ("out/file", "../inner/c"),
        ("out/folder", "../inner"),
        ("out/dangling", "../inner/new"),
    ] {
        std::os::unix::fs::symlink(target, project.path(link)).unwrap();
    }
    let client = project.serve();
    assert_eq!(run(&client, "return fs.readFile('out/near', 'utf8')").text(), "output");
    for operation in [
        "readFile('out/file')",
        "readFile('out/folder/c')",
        "readFile('out/folder/../in/a')",
        "writeFile('out/folder/new', '')",
        "writeFile('out/dangling', '')",
        "unlink('out/folder/c')",
    ] {
        assert_has(run(&client, &format!("await fs.{operation}")).failure(), "Permission denied");
    }
    run(&client, "await fs.rm('out/folder', { recursive: true })").text();
    assert_eq!(project.read("inner/c"), "private");
    assert!(!project.path("inner/new").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn even_full_access_does_not_open_the_workers_own_process() {
    let project = project(&json!("write"));
    let client = project.serve();
    for operation in ["readFile('/proc/self/environ')", "writeFile('/proc/self/fd/1', 'x')"] {
        assert_has(run(&client, &format!("await fs.{operation}")).failure(), "only ordinary files");
    }
}

#[test]
fn no_slip_of_a_path_removes_the_folder_that_paths_start_at() {
    let project = project(&json!("write"));
    let client = project.serve();
    let code = "const remove = (path) => fs.rm(path, { recursive: true, force: true });
        return Promise.all(['', '.', './', 'in/..'].map((it) => remove(it).catch((e) => e.code)))";
    assert_eq!(run(&client, code).text(), r#"[null,"EINVAL","EINVAL","EINVAL"]"#);
    assert_eq!(project.read("in/a"), "inside");
}
