//! What references in the file turn into by the time a server sees them.

use serde_json::json;

use crate::support::{Era, Mock, Project};

#[test]
fn references_expand_in_every_place_that_takes_them() {
    let (child, web) = (Mock::stdio().tools(["read"]), Mock::http().tools(["fetch"]));
    let launch = child.entry();
    let project = Project::with_config(json!({ "mcpServers": {
        "child": {
            "command": "${PROGRAM}",
            "args": [launch["args"][0], "${env:TEAM}", "${ABSENT:-none}", "$${TEAM}", "~/notes", "a~"],
            "env": { "GREETING": "hello ${TEAM}", "PORT": 80 },
            "cwd": "~",
        },
        "web": { "url": "${URL}", "headers": { "X-Team": "${TEAM}" } },
    }}));
    let serve = project.zeromcp(["serve"]).env("TEAM", "${blue}").env("URL", web.url());
    let client = serve.env("PROGRAM", launch["command"].as_str().unwrap()).client(Era::Legacy);
    client.wait_for_tools(&["child__read", "web__fetch"]);

    let (child, notes) = (child.child(0), format!("{}/notes", project.path("home").display()));
    assert_eq!(child.args, ["${blue}", "none", "${TEAM}", &notes, "a~"]);
    assert_eq!([&child.env["GREETING"], &child.env["PORT"]], ["hello ${blue}", "80"]);
    assert_eq!(child.cwd, project.path("home"));
    assert_eq!(web.wait_for("tools/list").header("x-team"), Some("${blue}"));
}

#[test]
fn the_environment_wins_over_the_env_file_unless_it_is_empty() {
    let child = Mock::stdio().tools(["read"]);
    let entry = child.entry_with(json!({ "env": { "SEEN": "${A} ${B} ${C}" } }));
    let project = Project::with_config(json!({ "env_file": ".env", "mcpServers": { "s": entry } }));
    project.file(".env", "\u{feff}# three\r\nA=file\r\nexport B = 'file'\r\nC=\"the file\"\r\n");
    project.zeromcp(["list"]).env("A", "shell").env("B", "").run().success();
    assert_eq!(child.child(0).env["SEEN"], "shell file the file");
    assert!(!child.child(0).env.contains_key("C"), "the env_file is for references alone");
}

#[test]
fn an_unset_variable_fails_its_server_alone_and_by_name() {
    let (good, bad) = (Mock::http().tools(["fetch"]), Mock::http());
    let project = Project::with_config(json!({ "mcpServers": {
        "header": bad.entry_with(json!({ "headers": { "X-Team": "${NO_TEAM}" } })),
        "auth": bad.entry_with(json!({ "auth": "env:NO_TOKEN" })),
        "file": bad.entry_with(json!({ "auth": "file:no-token" })),
        "good": good.entry(),
    }}));
    let listed = project.run(["list", "--json"]).exits(1).json();
    assert_eq!(listed["tools"][0]["name"], "good__fetch");
    for (index, name) in ["NO_TEAM", "NO_TOKEN", "no-token"].into_iter().enumerate() {
        assert!(listed["servers"][index]["error"].as_str().unwrap().contains(name), "{listed}");
    }
    assert!(bad.everything().is_empty());
}

#[test]
fn a_line_of_the_env_file_that_may_be_a_slip_gets_a_warning() {
    let project = Project::with_config(json!({ "env_file": ".env" }));
    project.file(".env", "A='s3$cret'\nB=\"s3\\$cret\" # 5$\nC=${A}\nD=s3$cret\ns3 cret\n");
    let warnings = project.run(["list"]).success().stderr;
    let lines: Vec<_> = warnings.split(".env:").skip(1).map(|rest| &rest[..1]).collect();
    assert!(lines == ["4", "5"] && !warnings.contains("cret"), "{warnings}");
}

#[test]
fn a_server_s_env_file_loses_no_value_to_a_quote_a_space_a_dollar_or_a_bad_line() {
    let child = Mock::stdio();
    let project = Project::with_config(
        json!({ "mcpServers": { "s": child.entry_with(json!({ "envFile": ".env" })) } }),
    );
    project.file(".env", "OWNER=O'Brien\rAPP=My App\roops\rPASSWORD=pa$word9\r");
    let warnings = project.run(["list"]).success().stderr;
    assert!(
        warnings.contains(".env:3: this line") && warnings.contains(".env:4: a $"),
        "{warnings}"
    );
    let env = child.child(0).env;
    assert_eq!(
        ["OWNER", "APP", "PASSWORD"].map(|name| &env[name]),
        ["O'Brien", "My App", "pa$word9"]
    );
}
