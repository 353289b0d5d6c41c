//! Finding commands under a desktop's bare `PATH`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::support::{Era, Mock, Project, fixture};

#[test]
fn a_command_is_found_on_the_login_shells_path_and_files_beside_the_configuration() {
    let mock = Mock::stdio().tools(["echo"]);
    let project = Project::with_config(
        json!({ "mcpServers": { "acme": mock.entry_with(json!({ "command": "my-npx" })) } }),
    );
    project.file("tools/hello.js", "export default { execute: () => 'hello' }");
    project.file("home/.profile", "echo Welcome\nPATH=$HOME/bin:$PATH");
    fs::create_dir(project.path("home/bin")).unwrap();
    symlink(fixture(), project.path("home/bin/my-npx")).unwrap();

    let serve = project.zeromcp(["serve"]).env("ZEROMCP_CONFIG", project.path(Project::CONFIG));
    let client = serve
        .env("PATH", "/usr/bin:/bin")
        .env("SHELL", "/bin/sh")
        .current_dir("/")
        .client(Era::Legacy);
    assert_eq!(client.call("acme__echo", json!({})).text(), "echo {}");
    assert_eq!(client.call("hello", json!({})).text(), "hello");

    let child = mock.child(0);
    assert_eq!(child.cwd, project.root());
    assert!(child.env["PATH"].contains("home/bin"), "a launcher needs it to find its runtime");
}

#[test]
fn a_script_finds_its_interpreter_beside_it_or_on_the_login_shells_path() {
    for (first_line, folder) in [("env my-node", "v22/bin"), ("env -S A=b my-node", "home/bin")] {
        let mock = Mock::stdio().tools(["echo"]);
        let entry = mock.entry_with(json!({ "command": "./v22/bin/my-npx" }));
        let project = Project::with_config(json!({ "mcpServers": { "acme": entry } }));
        project.file("home/.profile", "PATH=$HOME/bin:$PATH");
        let interpreter = format!("#!/bin/sh\nexec '{}' \"$2\"", fixture().display());
        for (path, text) in [
            ("v22/bin/my-npx".to_owned(), format!("#!/usr/bin/{first_line}\n")),
            (format!("{folder}/my-node"), interpreter),
        ] {
            project.file(&path, text);
            fs::set_permissions(project.path(path), fs::Permissions::from_mode(0o755)).unwrap();
        }
        let call = project.zeromcp(["call", "acme__echo"]);
        call.env("PATH", "/usr/bin:/bin").env("SHELL", "/bin/sh").run().success();
    }
}
