//! A file whose top level is slow holds up nothing but itself.

use serde_json::json;

use super::HELLO;
use crate::support::{Mock, Project, assert_has, eventually};

const PAUSE: &str = "console.log('begun'); await new Promise((go) => setTimeout(go, 1000));";

/// So many files that hang that loading them would take longer than a test waits for anything.
fn add_hanging_files(project: &Project) {
    let hangs = "console.log('hanging'); await new Promise((go) => setTimeout(go, 1e6));";
    for number in 0..200 {
        project.file(format!("tools/z{number}.js"), hangs);
    }
}

#[test]
fn files_that_hang_delay_no_start_no_edit_and_no_stop() {
    let server = Mock::stdio().tools(["a", "b"]);
    let config = |exclude| {
        let entry = server.entry_with(json!({ "exclude": [exclude] }));
        json!({ "startup_wait": 100, "mcpServers": { "up": entry } })
    };
    let project = Project::with_config(config("a"));
    add_hanging_files(&project);
    let client = project.serve();
    client.wait_log("] hanging");
    assert_eq!(client.call("up__b", json!({})).text(), "b {}");

    project.config(config("b")).file("tools/new.js", HELLO);
    client.wait_for_tools(&["new", "up__a"]);
    client.finish().success();
}

#[test]
fn calls_wait_for_a_guard_that_is_still_loading() {
    let server = Mock::stdio().tools(["delete"]);
    let config = json!({ "startup_wait": 0, "mcpServers": { "up": server.entry() } });
    let project = Project::with_config(config);
    let guard = "export default { execute() { throw new Error('Not today'); } };";
    project.file("tools/up/delete.js", format!("{PAUSE} {guard}"));
    let client = project.file("tools/late.js", format!("{PAUSE} {HELLO}")).serve();
    let [guarded, late] = ["up__delete", "late"].map(|it| client.start_call(it, json!({})));
    assert_has(client.reply_to(&guarded).failure(), "Not today");
    assert_eq!(client.reply_to(&late).text(), "hello");
    assert!(server.received("tools/call").is_empty());
}

#[test]
fn a_file_stays_listed_while_its_next_version_loads() {
    let project = Project::new();
    let client = project.file("tools/a.js", HELLO).serve();
    assert_eq!(client.tool_names(), ["a"]);
    project
        .file("tools/a.js", format!("{PAUSE} export default {{ title: 'new', execute() {{}} }}"));
    eventually("the new version is listed", || client.tools()[0]["title"] == "new");
}

#[test]
fn a_file_that_failed_runs_again_only_when_it_or_an_import_changes() {
    let project = Project::new();
    project.file("tools/throws.js", "console.log('evaluated'); throw new Error('no');");
    project.file("tools/hangs.js", format!("import './_setup.js'; {HELLO}"));
    project.file(
        "tools/_setup.js",
        "console.log('evaluated'); await new Promise((go) => setTimeout(go, 1e6));",
    );
    let client = project.serve();
    client.wait_log("timed out");

    project.file("tools/other.js", HELLO);
    client.wait_for_tools(&["other"]);
    project.file("tools/_setup.js", "export {};");
    client.wait_for_tools(&["hangs", "other"]);
    assert_eq!(client.finish().stderr.matches("evaluated").count(), 2);
}

#[test]
#[cfg(target_os = "linux")]
fn time_in_which_everything_is_suspended_counts_for_no_limit() {
    use rustix::process::{Pid, Signal, kill_process};

    let project = Project::with_config(json!({ "startup_wait": 0, "execute_timeout": 2000 }));
    let steps =
        "for (let step = 0; step < 10; step++) await new Promise((go) => setTimeout(go, 50));";
    project.file("tools/loads.js", format!("console.log('loading'); {steps} {HELLO}"));
    let runs = format!(
        "export default {{ async execute() {{ console.log('running'); {steps} return 'ran'; }} }}"
    );
    let client = project.file("tools/runs.js", runs).serve();
    let suspend_at = |line| {
        client.wait_log(line);
        let ids = [vec![client.pid()], super::workers(&client)].concat();
        for (signal, seconds) in [(Signal::STOP, 2.5), (Signal::CONT, 0.0)] {
            for id in &ids {
                let _ = kill_process(Pid::from_raw(id.cast_signed()).unwrap(), signal);
            }
            std::thread::sleep(std::time::Duration::from_secs_f64(seconds));
        }
    };
    suspend_at("] loading");
    client.wait_for_tools(&["loads", "runs"]);
    let id = client.start_call("runs", json!({}));
    suspend_at("] running");
    assert_eq!(client.reply_to(&id).text(), "ran");
}

#[test]
#[cfg(target_os = "linux")]
fn a_folder_whose_name_is_not_utf_8_costs_only_its_files() {
    use std::os::unix::ffi::OsStrExt;

    let (project, server) = (Project::new(), Mock::stdio().tools(["echo"]));
    let folder = project.path(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    let config = json!({ "mcpServers": { "up": server.entry() } });
    project.file(folder.join(Project::CONFIG), config.to_string());
    project.file(folder.join("tools/a.js"), HELLO);
    let output = project.zeromcp(["call", "up__echo"]).current_dir(folder).run().success();
    assert_has(&output.stderr, "is not UTF-8; rename that folder");
}
