//! What `install` writes and takes out, and what `uninstall` puts back.

use insta::assert_snapshot;
use serde_json::json;

use super::{
    CODEX, CURSOR, GEMINI, USER_ENV_FILE, imported_from_cursor, in_apps, keys, mcp_servers, parsed,
};
use crate::support::Project;

#[test]
fn only_what_zeromcp_serves_is_taken_out() {
    let project = Project::with_config(json!({ "mcpServers": {
        "renamed": { "command": "same" },
        "rotated": { "command": "rotated", "env": { "TOKEN": "new" } },
        "namesake": { "command": "ours" },
        "off": { "command": "off", "disabled": true },
    }}));
    let servers = json!({
        "same": { "command": "same" },
        "rotated": { "command": "rotated", "env": { "TOKEN": "old" } },
        "namesake": { "command": "theirs" },
        "off": { "command": "off" },
    });
    project.file(CURSOR, mcp_servers(servers));
    project.file(".cursor/mcp.json", mcp_servers(json!({ "twice": { "command": "same" } })));
    assert_snapshot!(project.run(["install", "cursor"]), @r"
    exit code: 0
    --- stdout
    - same, which zeromcp now serves
    - rotated, which zeromcp now serves
    = namesake stays, since zeromcp does not serve it
    = off stays, since zeromcp does not serve it
    = twice stays in [ROOT]/.cursor/mcp.json, until you install there too
    + renamed: zeromcp hides the whole server from Cursor in [ROOT], as it has twice in [ROOT]/.cursor/mcp.json
    + zeromcp, serving [ROOT]/zeromcp.config.json
    Wrote [ROOT]/zeromcp.config.json
    Wrote ~/.cursor/mcp.json.zeromcp-1.bak
    Wrote ~/.cursor/mcp.json
    Next: restart Cursor
    ");
    assert_eq!(keys(&parsed(&project, CURSOR)["mcpServers"]), ["namesake", "off", "zeromcp"]);
}

#[test]
fn a_server_whose_input_only_vscode_has_stays_until_the_value_is_given() {
    let (project, path) = (Project::new(), in_apps("Code/User/mcp.json"));
    let servers = r#"{"servers": {"s": {"command": "s", "env": {"KEY": "${input:key}"}}}}"#;
    project.file(&path, servers).run(["import"]).success();
    project.run(["install", "vscode"]).success();
    assert_eq!(keys(&parsed(&project, &path)["servers"]), ["s", "zeromcp"]);
    let filled_in = project.read(USER_ENV_FILE).replace("# MCP_S_KEY=", "MCP_S_KEY=given");
    project.file(USER_ENV_FILE, filled_in).run(["install", "vscode"]).success();
    assert_eq!(keys(&parsed(&project, &path)["servers"]), ["zeromcp"]);
}

#[test]
fn the_project_s_file_is_made_and_goes_again() {
    let project = Project::with_config(json!({ "profiles": { "readers": { "read_only": true } } }));
    project.run(["install", "claude-code", "--project", "--profile", "readers"]).success();
    let args = json!(["serve", "--client", "claude-code", "--profile", "readers"]);
    assert_eq!(parsed(&project, ".mcp.json")["mcpServers"]["zeromcp"]["args"], args);
    assert!(!project.path("home/.claude.json").exists());
    project.run(["uninstall", "claude-code", "--project"]).success();
    assert!(!project.path(".mcp.json").exists());
}

#[test]
fn clients_that_hide_variables_are_told_to_pass_them() {
    let entry = json!({ "url": "https://s.test", "auth": "env:S_TOKEN", "timeout": 900_000 });
    let project = Project::with_config(json!({ "mcpServers": { "s": entry } }));
    for client in ["codex", "gemini", "codex", "gemini"] {
        project.run(["install", client]).success();
    }
    let codex = &parsed(&project, CODEX)["mcp_servers"]["zeromcp"];
    assert_eq!(
        (&codex["env_vars"][0], &codex["tool_timeout_sec"]),
        (&json!("S_TOKEN"), &json!(900))
    );
    for name in ["HTTPS_PROXY", "NO_PROXY", "NODE_EXTRA_CA_CERTS", "XDG_DATA_HOME"] {
        let passed = codex["env_vars"].as_array().unwrap().iter();
        assert_eq!(passed.filter(|it| *it == name).count(), 1, "{name}");
    }
    assert_eq!(parsed(&project, GEMINI)["mcpServers"]["zeromcp"]["env"]["S_TOKEN"], "$S_TOKEN");
}

#[test]
fn what_was_changed_since_install_is_kept() {
    let project = imported_from_cursor();
    project.run(["install", "cursor"]).success();
    let mut file = parsed(&project, CURSOR);
    file["mcpServers"]["b"] = json!({ "command": "newer" });
    file["mcpServers"]["c"] = json!({ "command": "c-server" });
    assert_snapshot!(project.file(CURSOR, file.to_string()).run(["uninstall", "cursor"]), @r"
    exit code: 0
    --- stdout
    + a
    = b has been added again, and stays as it is
    - zeromcp
    Wrote ~/.cursor/mcp.json.zeromcp-2.bak
    Wrote ~/.cursor/mcp.json
    Next: restart Cursor
    ");
    let commands = json!({
        "a": { "command": "a-server" }, "b": { "command": "newer" }, "c": { "command": "c-server" },
    });
    assert_eq!(parsed(&project, CURSOR)["mcpServers"], commands);
}

#[test]
fn uninstall_puts_back_what_every_install_took() {
    let project = imported_from_cursor();
    project.run(["install", "cursor"]).success();
    let mut file = parsed(&project, CURSOR);
    file["mcpServers"]["c"] = json!({ "command": "c-server" });
    project.file(CURSOR, file.to_string()).run(["import"]).success();
    project.run(["install", "cursor"]).success();
    assert_eq!(keys(&parsed(&project, CURSOR)["mcpServers"]), ["zeromcp"]);

    project.file(Project::CONFIG, "{ broken").run(["uninstall", "cursor"]).success();
    assert_eq!(keys(&parsed(&project, CURSOR)["mcpServers"]), ["a", "b", "c"]);
}

#[test]
fn another_entry_named_zeromcp_comes_back() {
    let (project, theirs) = (Project::new(), json!({ "zeromcp": { "url": "https://team.test" } }));
    project.file(CURSOR, mcp_servers(theirs.clone())).run(["install", "cursor"]).success();
    let installed = parsed(&project, CURSOR);
    assert!(installed["mcpServers"]["zeromcp"]["url"].is_null());
    project.file(CURSOR, installed.to_string()).run(["uninstall", "cursor"]).success();
    assert_eq!(parsed(&project, CURSOR)["mcpServers"], theirs);
}

#[test]
fn an_install_that_could_not_work_changes_nothing() {
    let project = imported_from_cursor();
    let before = project.read(CURSOR);
    let errors = [
        &["install", "windsurf", "--project"][..],
        &["install", "cursor", "--profile", "nobody"],
        &["install", "cursor", "--config", "missing.json"],
        &["install", "curser"],
    ];
    assert_snapshot!(errors.map(|args| project.run(args).exits(2).to_string()).concat(), @r#"
    exit code: 2
    --- stderr
    error: Windsurf has no file for a project; leave out --project
    exit code: 2
    --- stderr
    error: ~/.config/zeromcp/zeromcp.config.json has no profile "nobody"
    exit code: 2
    --- stderr
    error: the configuration is not valid
      [ROOT]/missing.json: cannot read the file: [NO SUCH FILE]
        hint: check the path that --config or ZEROMCP_CONFIG gives; `zeromcp add` and `zeromcp import` start a new file
    exit code: 2
    --- stderr
    error: invalid value 'curser' for '<CLIENT>'
      [possible values: claude-desktop, claude-code, cursor, vscode, windsurf, codex, gemini, zed, opencode]

      tip: a similar value exists: 'cursor'

    For more information, try '--help'.
    "#);
    assert_eq!(project.read(CURSOR), before);
}

#[test]
fn a_limit_that_only_the_client_had_still_holds_for_it() {
    let project =
        Project::with_config(json!({ "profiles": { "ro": { "read_only": true } }, "mcpServers": {
            "open": { "command": "open" },
            "tight": { "command": "tight", "include": ["a"], "exclude": ["b", "c"] },
            "on": { "command": "on" },
        }}));
    let codex = "[mcp_servers]\nopen = { command = 'open', disabled_tools = ['wipe'] }\n\
        tight = { command = 'tight', enabled_tools = ['a', 'd'], disabled_tools = ['b'] }\n\
        on = { command = 'on', enabled = false }\n";
    assert_snapshot!(project.file(CODEX, codex).run(["install", "codex", "--profile", "ro"]), @r#"
    exit code: 0
    --- stdout
    - open, which zeromcp now serves
    - tight, which zeromcp now serves
    ! the configuration hides c and all but a of tight, which the client did not
    = on stays, since it is switched off here
    + on: zeromcp hides the whole server from Codex, as it has on in ~/.codex/config.toml
    + open: zeromcp hides wipe from Codex, as its own rules did
    + zeromcp, serving [ROOT]/zeromcp.config.json with the profile "ro"
    ! the profile may hide tools of open, tight; `zeromcp list --profile ro` shows what is left
    Wrote [ROOT]/zeromcp.config.json
    Wrote ~/.codex/config.toml.zeromcp-1.bak
    Wrote ~/.codex/config.toml
    Next: restart Codex
    "#);
}

#[test]
fn installing_again_keeps_the_profile_the_options_and_the_comments() {
    let project = Project::with_config(json!({ "profiles": { "ro": {}, "rw": {} } }));
    let args = r#"["serve", "--profile=ro", "-v"]"#;
    let cursor = format!(
        "{{\"mcpServers\": {{\"zeromcp\": {{\n// mine\n\"command\": \"zeromcp\", // too\n\"args\": {args}}}}}}}"
    );
    let codex = format!(
        "[mcp_servers.zeromcp]\n# mine\ncommand = 'zeromcp' # too\nargs = {args}\nenv = {{ A = 'b' }}\n"
    );
    project.file(CURSOR, cursor).file(CODEX, codex);
    for (client, file, key) in [("cursor", CURSOR, "mcpServers"), ("codex", CODEX, "mcp_servers")] {
        for (flags, profile) in [(&[][..], "ro"), (&["--profile", "rw"], "rw"), (&[], "rw")] {
            project.run(["install", client].iter().chain(flags)).success();
            let entry = &parsed(&project, file)[key]["zeromcp"];
            let config = project.path(Project::CONFIG);
            let mut args = vec!["serve", "--config", config.to_str().unwrap(), "--client", client];
            if client == "cursor" {
                args.extend(["--project-dir", "${workspaceFolder}"]);
            }
            args.extend(["--profile", profile, "-v"]);
            assert_eq!(entry["args"], json!(args));
            assert_eq!(entry["env"]["ZEROMCP_HOME"], json!(project.path("state")));
            let text = project.read(file);
            assert!(text.contains(" mine\n") && text.contains(" too\n"), "{text}");
        }
    }
}
