//! What each client's own spellings become in the configuration.

use serde_json::{Value, json};

use super::{CODEX, CURSOR, GEMINI, USER_CONFIG, in_apps, mcp_servers, parsed};
use crate::support::Project;

/// The entry that the server `s` in this file becomes, with `[ROOT]` for the project's folder.
fn imported(path: &str, text: impl AsRef<[u8]>) -> Value {
    let project = Project::new();
    project.file(path, text).run(["import"]).success();
    let mut entry = parsed(&project, USER_CONFIG)["remote"][0].take();
    assert_eq!(entry.as_object_mut().unwrap().remove("name").unwrap(), "s");
    let text = entry.to_string().replace(&project.root_in_json(), "[ROOT]");
    if cfg!(windows) { text.replace(r"\\", "/") } else { text }.parse().unwrap()
}

#[test]
fn codex_names_its_variables_and_counts_seconds() {
    let http = "[mcp_servers.s]\nurl = 'https://s.test'\nbearer_token_env_var = 'S_TOKEN'\n\
        env_http_headers = { X-Team = 'TEAM' }\nenabled_tools = ['a']\ndisabled_tools = ['b']\n\
        tool_timeout_sec = 1.5\nstartup_timeout_sec = 20\nenabled = false\n";
    let expected = json!({
        "url": "https://s.test", "auth": "env:S_TOKEN", "headers": { "X-Team": "${TEAM}" },
        "include": ["a"], "exclude": ["b"], "timeout": 1500, "connect_timeout": 20000,
        "disabled": true,
    });
    assert_eq!(imported(CODEX, http), expected);
    let child = imported(CODEX, "[mcp_servers.s]\ncommand = 's'\nenv_vars = ['A']\n");
    assert_eq!(child["env"], json!({ "A": "${A:-}" }));
}

#[test]
fn each_syntax_of_references_keeps_its_meaning() {
    let with_args = |args| mcp_servers(json!({ "s": { "command": "s", "args": args } }));
    let gemini = imported(GEMINI, with_args(json!(["$TEAM", "${TEAM}/x", "5$"])));
    assert_eq!(gemini["args"], json!(["${TEAM}", "${TEAM}/x", "5$"]));
    let cursor = imported(CURSOR, with_args(json!(["${env:TEAM}", "${userHome}", "$TEAM"])));
    assert_eq!(cursor["args"], json!(["${TEAM}", "${userHome}", "$TEAM"]));
    let desktop = in_apps("Claude/claude_desktop_config.json");
    assert_eq!(imported(&desktop, with_args(json!(["${TEAM}"])))["args"], json!(["$${TEAM}"]));

    let headers = json!({ "X-Team": "{env:TEAM}", "Authorization": "Bearer {file:token}" });
    let opencode = json!({ "mcp": { "s": { "url": "https://s.test", "headers": headers } } });
    let expected = json!({ "url": "https://s.test", "headers": { "X-Team": "${TEAM}" }, "auth": "file:[ROOT]/token", "only_in": ["[ROOT]"] });
    assert_eq!(imported("opencode.json", opencode.to_string()), expected);
}

#[test]
fn a_project_s_paths_still_lead_into_the_project() {
    let entry =
        json!({ "command": "./bin/s", "args": ["${workspaceFolder}/data"], "envFile": ".env" });
    let expected = json!({
        "command": "[ROOT]/bin/s", "args": ["[ROOT]/data"], "env_file": "[ROOT]/.env", "cwd": "[ROOT]",
        "only_in": ["[ROOT]"],
    });
    let vscode = json!({ "servers": { "s": entry } });
    assert_eq!(imported(".vscode/mcp.json", vscode.to_string()), expected);
}

#[test]
fn a_command_is_looked_for_in_its_entry_s_cwd() {
    let codex = |cwd| format!("[mcp_servers.s]\ncommand = './bin/s'\ncwd = '{cwd}'\n");
    assert_eq!(
        imported(CODEX, codex("~/app")),
        json!({ "command": "~/app/bin/s", "cwd": "~/app" })
    );
    let expected =
        json!({ "command": "[ROOT]/app/bin/s", "cwd": "[ROOT]/app", "only_in": ["[ROOT]"] });
    assert_eq!(imported(".codex/config.toml", codex("app")), expected);
}

#[test]
fn a_user_file_s_relative_path_is_never_taken_to_start_at_that_file() {
    let servers = mcp_servers(json!({
        "dot": { "command": "files", "args": ["."] },
        "flag": { "command": "files", "args": ["--root=../up"] },
        "line": { "command": "./serve --token s3cret" },
        "cwd": { "command": "files", "cwd": "src" },
        "env": { "command": "files", "envFile": ".env" },
        "word": { "command": "files", "args": ["notes"] },
        "fixed": { "command": "files", "args": ["."], "cwd": "~/notes" },
    }));
    let project = Project::new();
    let said = project
        .file("home/notes/a", "")
        .file(in_apps("Claude/claude_desktop_config.json"), servers)
        .run(["import"])
        .success()
        .stdout;
    assert_eq!(said.matches("depends on the folder that its client starts it in").count(), 5);
    assert!(!said.contains("s3cret"), "{said}");
    let expected = json!([
        { "name": "word", "command": "files", "args": ["notes"] },
        { "name": "fixed", "command": "files", "args": ["."], "cwd": "~/notes" },
    ]);
    assert_eq!(parsed(&project, USER_CONFIG)["remote"], expected);
}

#[test]
fn secrets_leave_whole_whatever_their_type_and_spelling() {
    let entry = json!({ "command": "s", "args": ["--password", 123_456, "--port", 80], "env": {
        "MYSQL_PIN_PASSWORD": 12_345_678, "PRIVATEKEY": "a", "DB_PW": "b", "DB": "Server=db;Password=my pass word;",
    }});
    let expected = json!({ "command": "s", "args": ["--password", "${MCP_S_PASSWORD}", "--port", 80], "env": {
        "MYSQL_PIN_PASSWORD": "${MCP_S_MYSQL_PIN_PASSWORD}", "PRIVATEKEY": "${MCP_S_PRIVATEKEY}",
        "DB_PW": "${MCP_S_DB_PW}", "DB": "${MCP_S_DB}",
    }});
    assert_eq!(imported(CURSOR, mcp_servers(json!({ "s": entry }))), expected);
}

#[test]
fn a_bridge_becomes_a_url_unless_it_does_more_than_bridge() {
    let through = |args: Value| {
        imported(CURSOR, mcp_servers(json!({ "s": { "command": "npx", "args": args } })))
    };
    let plain = json!(["mcp-remote@latest", "https://s.test/sse", "9000", "--header", "X-Team: a"]);
    let expected = json!({
        "url": "https://s.test/sse", "oauth": { "callback_port": 9000 }, "headers": { "X-Team": "${MCP_S_X_TEAM}" },
    });
    assert_eq!(through(plain), expected);
    let special = json!(["mcp-remote", "https://s.test", "--resource", "https://tenant.test"]);
    assert_eq!(through(special.clone()), json!({ "command": "npx", "args": special }));
}

#[test]
fn a_server_that_the_client_switches_off_stays_off() {
    let gemini = json!({ "mcp": { "excluded": ["s"] }, "mcpServers": { "s": { "command": "s" } } });
    assert_eq!(
        imported(GEMINI, gemini.to_string()),
        json!({ "command": "s", "disabled": true, "cwd": "${project}" })
    );
}

#[test]
fn a_whole_command_line_is_split_after_its_program() {
    let line = json!({ "s": { "command": "npx -y 'a server'", "args": ["--verbose"] } });
    let expected = json!({ "command": "npx", "args": ["-y", "a server", "--verbose"] });
    assert_eq!(imported(CURSOR, mcp_servers(line)), expected);
    let program = if cfg!(windows) { "C:/My Tools/server.exe" } else { "/opt/My Tools/server" };
    let path = json!({ "command": program });
    assert_eq!(imported(CURSOR, mcp_servers(json!({ "s": path }))), path);
}

#[test]
fn the_variables_that_editors_define_become_their_values() {
    let args = ["a${pathSeparator}b${/}c", "${workspaceFolderBasename}"];
    let vscode = json!({ "servers": { "s": { "command": "s", "args": args } } });
    let project = Project::new();
    project.file("app/.vscode/mcp.json", vscode.to_string());
    project.run(["import", "app/.vscode/mcp.json"]).success();
    let path = ["a", "b", "c"].join(std::path::MAIN_SEPARATOR_STR);
    assert_eq!(parsed(&project, USER_CONFIG)["remote"][0]["args"], json!([path, "app"]));
}

#[test]
fn the_keys_of_older_codex_files_are_translated() {
    let codex = "[mcp_servers.s]\nurl = 'https://s.test'\nbearer_token = 's3cret'\n\
        startup_timeout_ms = 20000\n";
    let expected =
        json!({ "url": "https://s.test", "auth": "env:MCP_S_TOKEN", "connect_timeout": 20000 });
    assert_eq!(imported(CODEX, codex), expected);
}

#[test]
fn opencode_s_times_and_oauth_settings_are_translated() {
    let entry = json!({
        "type": "remote", "url": "https://s.test", "timeout": { "request": 9000, "startup": 8000 },
        "oauth": { "clientId": "id", "clientSecret": "{env:SECRET}", "scope": "read write" },
    });
    let expected = json!({
        "url": "https://s.test", "timeout": 9000, "connect_timeout": 8000, "only_in": ["[ROOT]"],
        "oauth": { "client_id": "id", "client_secret": "env:SECRET", "scopes": ["read", "write"] },
    });
    assert_eq!(imported("opencode.json", json!({ "mcp": { "s": entry } }).to_string()), expected);
}

#[test]
fn a_number_among_the_arguments_keeps_its_digits() {
    let cursor = r#"{"mcpServers": {"s": {"command": "uvx", "args": ["--python", 3.10, 80]}}}"#;
    assert_eq!(imported(CURSOR, cursor)["args"], json!(["--python", "3.10", 80]));
}
