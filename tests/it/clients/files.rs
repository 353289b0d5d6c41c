//! The care that every edit takes of someone's file.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use insta::assert_snapshot;

#[cfg(unix)]
use super::USER_CONFIG;
use super::{CODEX, CURSOR, imported_from_cursor};
use crate::support::Project;

#[cfg(unix)]
pub(super) fn mode(path: &std::path::Path) -> u32 {
    std::os::unix::fs::MetadataExt::mode(&fs::metadata(path).unwrap()) & 0o777
}

fn every_file(project: &Project) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let entries = walkdir::WalkDir::new(project.root()).into_iter().map(Result::unwrap);
    entries.map(|entry| (entry.path().to_owned(), fs::read(entry.path()).ok())).collect()
}

#[test]
fn a_dry_run_writes_nothing_and_neither_does_a_second_run() {
    let project = Project::new();
    project.file(CURSOR, r#"{"mcpServers": {"a": {"command": "a", "env": {"TOKEN": "s3cret"}}}}"#);
    for command in [
        &["import"][..],
        &["add", "b", "https://b.test", "--header", "X-Api-Key: s3cret"],
        &["install", "cursor"],
        &["uninstall", "cursor"],
        &["remove", "b"],
    ] {
        let before = every_file(&project);
        let dry = project.run(command.iter().chain(&["--dry-run"])).success();
        assert!(dry.stdout.contains("Would write") && !dry.stdout.contains("s3cret"), "{dry}");
        assert_eq!(every_file(&project), before, "{command:?}");

        project.run(command).success();
        let after = every_file(&project);
        assert_ne!(after, before, "{command:?}");
        project.run(command).success();
        assert_eq!(every_file(&project), after, "{command:?}");
    }
}

#[test]
fn a_client_s_file_is_backed_up_and_no_backup_is_overwritten() {
    let project = imported_from_cursor();
    let original = project.file("home/.git/HEAD", "").read(CURSOR);
    project.run(["install", "cursor"]).success();
    let installed = project.read(CURSOR);
    project.run(["uninstall", "cursor"]).success();
    assert_eq!(project.read(format!("{CURSOR}.zeromcp-1.bak")), original);
    assert_eq!(project.read(format!("{CURSOR}.zeromcp-2.bak")), installed);
    assert_eq!(project.read("home/.cursor/.gitignore"), "*.zeromcp-*.bak\n.zeromcp-*.tmp\n");
}

#[test]
#[cfg(unix)]
fn a_symlink_stays_one_and_its_target_is_replaced_with_its_permissions() {
    use std::io::read_to_string;
    use std::os::unix::fs::{PermissionsExt, symlink};

    let project = imported_from_cursor();
    for (path, command) in [(CURSOR, ["install", "cursor"]), (USER_CONFIG, ["remove", "a"])] {
        let (link, target) = (project.path(path), project.path(command[0]));
        fs::rename(&link, &target).unwrap();
        symlink(&target, &link).unwrap();
        fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
        let (before, reader) = (project.read(path), fs::File::open(&link).unwrap());

        project.run(command).success();
        assert!(link.is_symlink());
        assert_eq!(mode(&target), 0o640);
        assert_ne!(project.read(&target), before);
        assert_eq!(read_to_string(reader).unwrap(), before, "it was written in place");
    }
    assert_eq!(mode(&project.path(format!("{CURSOR}.zeromcp-1.bak"))), 0o600);
}

#[test]
fn a_file_saved_on_windows_keeps_its_encoding_and_line_endings() {
    let json =
        "\u{feff}{\r\n  \"mcpServers\": {\r\n    \"é\": { \"command\": \"a\" }\r\n  }\r\n}\r\n";
    let toml = "\u{feff}[mcp_servers.'é']\r\ncommand = 'a'\r\n";
    let utf_16 = json.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (client, path, bytes) in [
        ("cursor", CURSOR, utf_16),
        ("cursor", CURSOR, Vec::from(json)),
        ("codex", CODEX, toml.into()),
    ] {
        let project = Project::new();
        project.file(path, &bytes).run(["import"]).success();
        assert!(project.run(["install", client]).success().stdout.starts_with("- é,"));
        let installed = fs::read(project.path(path)).unwrap();
        assert_eq!(installed[..2], bytes[..2]);
        let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&installed);
        assert!(!is_damaged && !text.replace("\r\n", "").contains('\n'), "{text:?}");
        project.run(["uninstall", client]).success();
        assert_eq!(fs::read(project.path(path)).unwrap(), bytes);
    }
}

#[test]
fn a_file_that_an_edit_would_damage_is_left_alone() {
    let project = imported_from_cursor();
    let files = [&b"{\n  \"mcpServers\": {,\n}"[..], b"{\"mcpServers\": []}", b"{} // caf\xe9"];
    let errors = files.map(|bytes| {
        let output = project.file(CURSOR, bytes).run(["install", "cursor"]).exits(2);
        assert_eq!(fs::read(project.path(CURSOR)).unwrap(), bytes);
        output.to_string()
    });
    assert_snapshot!(errors.concat(), @r#"
    exit code: 2
    --- stderr
    error: ~/.cursor/mcp.json:2: not valid JSON at column 18: Unexpected token in object (hint: put keys and texts in straight double quotes, and check the brackets and commas here)
    exit code: 2
    --- stderr
    error: cannot edit ~/.cursor/mcp.json: "mcpServers" is not an object
    exit code: 2
    --- stderr
    error: ~/.cursor/mcp.json is not UTF-8, so an edit would damage it; save it as UTF-8
    "#);
}

#[test]
#[cfg(unix)]
fn a_configuration_is_no_more_readable_than_a_file_that_it_was_made_from() {
    use std::os::unix::fs::PermissionsExt;

    for (file, folder, expected) in
        [(0o644, 0o755, 0o644), (0o600, 0o755, 0o600), (0o644, 0o700, 0o600)]
    {
        let project = Project::new();
        project.file(CURSOR, r#"{"mcpServers": {"a": {"command": "a", "args": ["-p", "tulip"]}}}"#);
        project.file(USER_CONFIG, "{}");
        for (path, mode) in [(CURSOR, file), ("home/.cursor", folder), (USER_CONFIG, 0o644)] {
            fs::set_permissions(project.path(path), fs::Permissions::from_mode(mode)).unwrap();
        }
        let said = project.run(["import"]).success().stdout;
        assert_eq!(mode(&project.path(USER_CONFIG)), expected, "{file:o} in {folder:o}");
        assert_eq!(said.contains("only you will be able to read"), expected == 0o600, "{said}");
    }
}

#[test]
#[cfg(unix)]
fn each_new_file_that_holds_an_entry_is_its_owner_s_alone() {
    let project = Project::new();
    project.run(["add", "a", "--", "a", "-p", "tulip"]).success();
    project.file(CURSOR, r#"{"mcpServers": {"a": {"command": "a", "args": ["-p", "tulip"]}}}"#);
    project.run(["install", "cursor"]).success();
    let modes_of_holders = || {
        let holds_it = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).contains("tulip");
        let files = every_file(&project).into_iter();
        let holders = files.filter(|(_, bytes)| bytes.as_ref().is_some_and(holds_it));
        holders.map(|(path, _)| mode(&path)).collect::<Vec<_>>()
    };
    assert_eq!(modes_of_holders(), [0o600; 3], "the configuration, the backup and the receipt");

    fs::remove_file(project.path(CURSOR)).unwrap();
    project.run(["uninstall", "cursor"]).success();
    assert_eq!(modes_of_holders(), [0o600; 3], "the configuration, the backup and the new file");
}
