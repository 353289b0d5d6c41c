//! After the move, each project has the servers, the folders and the rules that it had before.

use serde_json::{Value, json};

use super::{CLAUDE_CODE, CODEX, GEMINI, in_apps, keys, mcp_servers, parsed};
use crate::support::{Client, Era, Mock, Project};

const OPENCODE: &str = "home/.config/opencode/opencode.json";
const BOTH: [&str; 2] = ["db__read", "db__delete"];
const READ: [&str; 1] = ["db__read"];
const NONE: [&str; 0] = [];

/// A user with the projects `alpha` and `beta`, and a server `db`.
struct User {
    home: Project,
    db: Mock,
}

impl User {
    fn new() -> Self {
        let home = Project::new();
        home.file("alpha/README", "").file("beta/README", "");
        Self { home, db: Mock::stdio().tools(["read", "delete"]) }
    }

    /// The same, with `db` in this file of the user's, beside `settings`.
    fn with_db_in(file: &str, mut settings: Value) -> Self {
        let user = Self::new();
        settings["mcpServers"]["db"] = user.db.entry();
        user.home.file(file, settings.to_string());
        user
    }

    fn run(&self, project: &str, args: &[&str]) -> String {
        self.home.zeromcp(args).current_dir(self.home.path(project)).run().success().stdout
    }

    fn move_in(&self, client: &str, project: &str) -> String {
        self.run(project, &["import"]) + &self.run(project, &["install", client])
    }

    fn entries(&self, file: &str) -> Value {
        let root = parsed(&self.home, file);
        ["mcpServers", "mcp_servers", "servers", "mcp"]
            .iter()
            .find_map(|key| root.get(key))
            .unwrap()
            .clone()
    }

    /// Starts zeromcp as its entry in `file` says.
    fn open(&self, file: &str, project: &str) -> Client {
        let (entry, folder) = (self.entries(file)["zeromcp"].take(), self.home.path(project));
        let words = entry["args"]
            .as_array()
            .map_or_else(|| &entry["command"].as_array().unwrap()[1..], Vec::as_slice);
        let fill_in = |word: &Value| {
            word.as_str().unwrap().replace("${workspaceFolder}", folder.to_str().unwrap())
        };
        self.home.zeromcp(words.iter().map(fill_in)).current_dir(&folder).client(Era::Legacy)
    }

    #[track_caller]
    fn assert_tools(&self, file: &str, in_alpha: &[&str], in_beta: &[&str]) {
        for (project, tools) in [("alpha", in_alpha), ("beta", in_beta)] {
            self.open(file, project).wait_for_tools(tools);
        }
    }
}

#[test]
fn a_users_server_runs_in_the_open_project() {
    let user = User::with_db_in(CLAUDE_CODE, json!({}));
    user.move_in("claude-code", "alpha");
    for (index, project) in ["alpha", "beta"].into_iter().enumerate() {
        let _client = user.open(CLAUDE_CODE, project);
        assert_eq!(user.db.child(index).cwd, user.home.path(project));
    }
}

#[test]
fn a_projects_server_stays_in_its_project() {
    let user = User::new();
    let projects = json!({ user.home.path("alpha").to_str().unwrap(): { "mcpServers": { "db": user.db.entry() } } });
    user.home.file(CLAUDE_CODE, json!({ "projects": projects }).to_string());
    user.move_in("claude-code", "alpha");
    user.assert_tools(CLAUDE_CODE, &BOTH, &NONE);
}

#[test]
fn two_projects_with_one_entry_each_keep_their_own_folder() {
    let user = User::new();
    let mut entry = user.db.entry();
    entry["args"].as_array_mut().unwrap().push("${workspaceFolder}".into());
    for project in ["alpha", "beta"] {
        user.home.file(
            format!("{project}/.vscode/mcp.json"),
            json!({ "servers": { "db": entry } }).to_string(),
        );
        user.run(project, &["import"]);
    }
    for (index, project) in ["alpha", "beta"].into_iter().enumerate() {
        let client =
            user.home.zeromcp(["serve"]).current_dir(user.home.path(project)).client(Era::Legacy);
        client.wait_for_tools(&BOTH);
        assert_eq!(json!(user.db.child(index).args), json!([user.home.path(project)]));
    }
}

#[test]
fn claude_codes_denials_hold_where_they_held() {
    for (file, rule, in_alpha, in_beta) in [
        ("home/.claude/settings.json", "mcp__db__delete", &READ[..], &READ[..]),
        ("alpha/.claude/settings.json", "mcp__db", &NONE, &BOTH),
        ("alpha/.claude/settings.local.json", "mcp__db__del*", &READ, &BOTH),
    ] {
        let user = User::with_db_in(CLAUDE_CODE, json!({}));
        user.home.file(file, json!({ "permissions": { "deny": [rule] } }).to_string());
        user.move_in("claude-code", "alpha");
        user.assert_tools(CLAUDE_CODE, in_alpha, in_beta);
    }
}

#[test]
fn a_rule_to_ask_first_is_rewritten_and_goes_again() {
    const SETTINGS: &str = "home/.claude/settings.json";
    let user = User::with_db_in(CLAUDE_CODE, json!({}));
    let original = json!({ "permissions": { "ask": ["mcp__db__delete"] } }).to_string();
    user.home.file(SETTINGS, &original);
    user.move_in("claude-code", "alpha");
    let rules = json!(["mcp__db__delete", "mcp__zeromcp__db__delete"]);
    assert_eq!(parsed(&user.home, SETTINGS)["permissions"]["ask"], rules);
    user.run("alpha", &["uninstall", "claude-code"]);
    assert_eq!(user.home.read(SETTINGS), original);
}

#[test]
fn a_rule_to_ask_first_that_cannot_be_rewritten_becomes_a_confirmation_in_its_project() {
    let user = User::with_db_in(CLAUDE_CODE, json!({}));
    user.home
        .file("alpha/.claude/settings.json", r#"{"permissions": {"ask": ["mcp__db__delete"]}}"#);
    assert!(user.move_in("claude-code", "alpha").contains("zeromcp asks before delete"));
    assert_eq!(keys(&user.entries(CLAUDE_CODE)), ["zeromcp"]);
    let delete = |project| user.open(CLAUDE_CODE, project).call("db__delete", json!({}));
    assert!(delete("alpha").failure().contains("needs the user's confirmation"));
    assert_eq!(delete("beta").text(), "delete {}");
}

#[test]
fn such_a_rule_keeps_its_server_in_a_client_that_may_not_show_the_question() {
    let user = User::new();
    let db = json!({ "type": "remote", "url": "http://127.0.0.1:9/mcp" });
    user.home.file(OPENCODE, json!({ "mcp": { "db": db } }).to_string());
    user.home.file("alpha/opencode.json", r#"{"permission": {"db_delete": "ask"}}"#);
    assert!(user.move_in("opencode", "alpha").contains("db stays, since a rule to ask first"));
    assert_eq!(keys(&user.entries(OPENCODE)), ["db", "zeromcp"]);
}

#[test]
fn a_server_that_was_switched_off_is_never_started() {
    let rejected = User::with_db_in("alpha/.mcp.json", json!({}));
    rejected
        .home
        .file("alpha/.claude/settings.local.json", r#"{"disabledMcpjsonServers": ["db"]}"#);
    let disabled = User::with_db_in(GEMINI, json!({}));
    disabled.home.file("home/.gemini/mcp-server-enablement.json", r#"{"db": {"enabled": false}}"#);
    for (user, client, file) in
        [(rejected, "claude-code", CLAUDE_CODE), (disabled, "gemini", GEMINI)]
    {
        user.move_in(client, "alpha");
        user.assert_tools(file, &NONE, &NONE);
        assert!(user.db.children().is_empty());
    }
}

#[test]
fn opencodes_switches_and_denials_hold() {
    for (key, rules, left) in [
        ("tools", json!({ "db_*": false }), &NONE[..]),
        ("permission", json!({ "db_delete": "deny" }), &READ),
    ] {
        let user = User::new();
        let command = json!([user.db.entry()["command"], user.db.entry()["args"][0]]);
        let file = json!({ "mcp": { "db": { "type": "local", "command": command } }, key: rules });
        user.home.file(OPENCODE, file.to_string());
        user.move_in("opencode", "alpha");
        user.assert_tools(OPENCODE, left, left);
    }
}

#[test]
fn a_server_that_a_codex_project_amends_stays_in_codex() {
    let user = User::new();
    let entry = user.db.entry();
    user.home.file(
        CODEX,
        format!("[mcp_servers.db]\ncommand = {}\nargs = {}\n", entry["command"], entry["args"]),
    );
    user.home.file("alpha/.codex/config.toml", "[mcp_servers.db]\nenabled = false\n");
    assert!(user.move_in("codex", "alpha").contains("db stays"));
    assert_eq!(keys(&user.entries(CODEX)), ["db", "zeromcp"]);
    user.assert_tools(CODEX, &NONE, &NONE);
}

#[test]
fn one_clients_rule_holds_for_it_alone() {
    let by_settings =
        User::with_db_in(GEMINI, json!({ "tools": { "exclude": ["mcp_db_delete"] } }));
    let by_entry = User::new();
    let entry = by_entry.db.entry_with(json!({ "excludeTools": ["delete"] }));
    by_entry.home.file(GEMINI, mcp_servers(json!({ "db": entry })));
    for user in [by_settings, by_entry] {
        user.home.file(CLAUDE_CODE, mcp_servers(json!({ "db": user.db.entry() })));
        user.move_in("gemini", "alpha");
        user.move_in("claude-code", "alpha");
        user.assert_tools(GEMINI, &READ, &READ);
        user.assert_tools(CLAUDE_CODE, &BOTH, &BOTH);
    }
}

#[test]
fn what_only_its_client_can_run_stays_there() {
    let vscode = in_apps("Code/User/mcp.json");
    for (client, file, key, entry) in [
        ("vscode", &*vscode, "servers", json!({ "command": "db", "sandboxEnabled": true })),
        (
            "gemini",
            GEMINI,
            "mcpServers",
            json!({ "httpUrl": "https://db.test", "authProviderType": "google_credentials" }),
        ),
        (
            "claude-code",
            CLAUDE_CODE,
            "mcpServers",
            json!({ "command": "${CLAUDE_PLUGIN_ROOT}/db" }),
        ),
    ] {
        let user = User::new();
        user.home.file(file, json!({ key: { "db": entry } }).to_string());
        assert!(user.move_in(client, "alpha").contains("db stays, since"), "{client}");
        assert_eq!(user.entries(file)["db"], entry);
        assert_eq!(
            user.run("alpha", &["list", "--json"]).parse::<Value>().unwrap()["servers"],
            json!([])
        );
    }
}

#[test]
fn geminis_other_home_is_used() {
    const MOVED: &str = "elsewhere/.gemini/settings.json";
    let user = User::with_db_in(MOVED, json!({}));
    for args in [&["import"][..], &["install", "gemini"]] {
        user.home.zeromcp(args).env("GEMINI_CLI_HOME", user.home.path("elsewhere")).run().success();
    }
    assert_eq!(keys(&user.entries(MOVED)), ["zeromcp"]);
    assert!(!user.home.path(GEMINI).exists());
}

#[test]
fn two_set_ups_stand_in_one_client_under_two_names() {
    let user = User::with_db_in(CLAUDE_CODE, json!({}));
    user.move_in("claude-code", "alpha");
    user.home.file("work.json", "{}");
    user.run("alpha", &["install", "claude-code", "--name", "work", "--config", "../work.json"]);
    assert_eq!(keys(&user.entries(CLAUDE_CODE)), ["zeromcp", "work"]);
    user.run("alpha", &["uninstall", "claude-code", "--name", "work"]);
    assert_eq!(keys(&user.entries(CLAUDE_CODE)), ["zeromcp"]);
}

#[test]
fn a_projects_file_gets_no_path_of_this_machine() {
    let user = User::with_db_in("alpha/.mcp.json", json!({}));
    user.home.file("alpha/zeromcp.config.json", "{}");
    user.run("alpha", &["import"]);
    user.run("alpha", &["install", "claude-code", "--project"]);
    let entry = json!({ "type": "stdio", "command": "zeromcp", "args": ["serve", "--client", "claude-code"] });
    assert_eq!(user.entries("alpha/.mcp.json"), json!({ "zeromcp": entry }));
    assert!(
        !user.home.read("alpha/zeromcp.config.json").contains(user.home.root().to_str().unwrap())
    );
}
