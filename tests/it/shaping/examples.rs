//! The hooks and the configuration in `examples/` that people copy.

use serde_json::{Value, json};

use super::{allowing, attended, call_answering, calls_of, project};
use crate::support::{Era, Mock, Project, assert_has};

fn annotated() -> Mock {
    let tool = |name, hints| json!({ "name": name, "inputSchema": { "type": "object" }, "annotations": hints });
    let tools = [
        tool("get", json!({ "readOnlyHint": true })),
        tool("add", json!({ "destructiveHint": false })),
        tool("zap", json!({})),
    ];
    Mock::stdio().list("tools", tools)
}

fn with_hook(mock: &Mock, hook: &str) -> Project {
    let project = project(mock, json!({}), json!({ "hooks": "hooks" }));
    project.file("hooks/example.js", hook);
    project
}

#[test]
fn conceal() {
    let text = format!(
        "ada@acme.io has ghp_{} and {{\"password\": \"hunter22\"}}, API_KEY=abcdefgh",
        "a".repeat(36)
    );
    let mock = Mock::stdio().tool("fails", |call| call.fail(-32000, "ask ada@acme.io")).tool("get", move |call| {
        let content = json!([{ "type": "text", "text": text }, { "type": "resource", "resource": { "uri": "a:b", "text": text } }]);
        let structured = json!({ "notes": [text], "api_key": "abcdefgh", "id": u64::MAX });
        call.reply(json!({ "content": content, "structuredContent": structured }));
    });
    let project = with_hook(&mock, include_str!("../../../examples/hooks/conceal.js"));
    let client = project.serve();
    let reply = client.call("db__get", json!({}));
    let concealed =
        r#"concealed@example.invalid has [secret] and {"password": "[secret]"}, API_KEY=[secret]"#;
    let (content, structured) = (&reply.result()["content"], &reply.result()["structuredContent"]);
    assert_eq!([&content[0]["text"], &content[1]["resource"]["text"]], [concealed; 2]);
    assert_eq!(*structured, json!({ "notes": [concealed], "api_key": "[secret]", "id": u64::MAX }));
    assert_has(client.call("db__fails", json!({})).failure(), "ask concealed@");
}

#[test]
fn confirm_destructive() {
    let mock = annotated();
    let project = with_hook(&mock, include_str!("../../../examples/hooks/confirm-destructive.js"));
    let client = attended(&project, Era::Modern);
    let asked = ["db__get", "db__add", "db__zap"]
        .map(|it| call_answering(&client, (it, &json!({})), &allowing(false)).1.len());
    assert_eq!((asked, calls_of(&mock).len()), ([0, 0, 1], 2));
}

#[test]
fn cache() {
    let mock = annotated();
    let project = with_hook(&mock, include_str!("../../../examples/hooks/cache.js"));
    let client = project.serve();
    for (tool, id) in [("get", 1), ("get", 1), ("get", 2), ("add", 3), ("get", 1)] {
        assert_eq!(
            client.call(&format!("db__{tool}"), json!({ "id": id })).text(),
            format!(r#"{tool} {{"id":{id}}}"#)
        );
    }
    assert_eq!(calls_of(&mock), [1, 2, 3, 1].map(|id| json!({ "id": id })));
}

#[test]
fn staging_and_production() {
    let schema = json!({ "type": "object", "properties": { "database": {} } });
    let mock = Mock::http().list(
        "tools",
        ["list_tables", "run", "drop_table"].map(|it| json!({ "name": it, "inputSchema": schema })),
    );
    let config: Value =
        include_str!("../../../examples/environments/zeromcp.config.json").parse().unwrap();
    let project = Project::with_config(config);
    let call = |tool| project.zeromcp(["call", tool]).env("DATABASE_MCP_URL", mock.url()).run();
    assert_has(&call("staging__drop_table").success().stdout, r#""staging""#);
    assert_has(&call("production__list_tables").success().stdout, r#""production""#);
    assert_has(&call("production__run").exits(1).stdout, "confirmation");
    call("production__drop_table").exits(1);
    assert_eq!(calls_of(&mock).len(), 2);
}
