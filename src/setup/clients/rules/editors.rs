//! The rules that Cursor, VS Code and Zed keep in files.

use super::reader::{Reader, members, texts};
use super::rule::{Effect, Slot, Subject};
use crate::os::Folders;

/// Cursor writes a denial as `Mcp(server:tool)`.
pub(super) fn read_cursor(reader: &mut Reader<'_>) {
    let user =
        |it: &Folders<'_>| it.named_by("CURSOR_CONFIG_DIR", ".cursor").join("cli-config.json");
    let places = reader.places(user, &[".cursor/cli.json"]);
    for (origin, root) in reader.parse(places) {
        let denied = texts(&root["permissions"]["deny"]);
        let patterns = denied.filter_map(|rule| rule.strip_prefix("Mcp(")?.strip_suffix(')'));
        reader
            .rules
            .extend(patterns.map(|it| origin.rule(Subject::Tools(it.into()), Effect::Deny)));
    }
}

/// VS Code names a tool as `server/tool`.
pub(super) fn read_vscode(reader: &mut Reader<'_>) {
    let places =
        reader.places(|it| it.apps().join("Code/User/settings.json"), &[".vscode/settings.json"]);
    for (origin, root) in reader.parse(places) {
        let asking =
            members(&root["chat.tools.eligibleForAutoApproval"]).filter(|(_, it)| *it == false);
        reader
            .rules
            .extend(asking.map(|(tool, _)| origin.rule(Subject::Tools(tool.clone()), Effect::Ask)));
    }
    let agents = reader.places(|it| it.apps().join("Code/User/prompts"), &[".github/agents"]);
    reader.agents(agents, |word| Subject::Tools(word.into()));
}

/// Zed names a tool as `mcp:server:tool`, and each of its profiles can switch tools on and off.
pub(super) fn read_zed(reader: &mut Reader<'_>) {
    const KEYS: &[&str] = &["agent", "tool_permissions", "tools"];
    for (origin, root) in reader.settings() {
        for (tool, value) in members(KEYS.iter().fold(root, |value, key| &value[key])) {
            let has_patterns =
                ["always_deny", "always_confirm"].iter().any(|key| value[key].get(0).is_some());
            let effect = match value["default"].as_str() {
                _ if has_patterns => Effect::Conditional("a permission with patterns"),
                None => continue,
                Some("allow") => Effect::Allow,
                Some("deny") => Effect::Deny,
                Some(_) => Effect::Ask,
            };
            let slot = Slot::Map { keys: KEYS, value: value.clone(), takes_patterns: false };
            reader.rules.push(origin.rule(Subject::Tools(tool.clone()), effect).with_slot(slot));
        }
        let profiles = members(&root["agent"]["profiles"]);
        for (server, preset) in profiles.flat_map(|(_, it)| members(&it["context_servers"])) {
            if members(&preset["tools"]).next().is_some() {
                reader.rules.push(
                    origin.rule(Subject::Server(server.clone()), Effect::Refers("a profile")),
                );
            }
        }
    }
}
