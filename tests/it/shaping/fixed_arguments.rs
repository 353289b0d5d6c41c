//! `fixed_arguments`, `roots` and `!` patterns in a server's entry.

use serde_json::json;

use super::{calls_of, database, project};
use crate::support::{Client, Era, assert_has};

#[test]
fn a_tool_that_has_the_argument_is_listed_without_it_and_always_gets_it() {
    let mock = database();
    let fixed =
        json!({ "*": { "database": "${project}" }, "dr*": { "database": "scratch", "sql": null } });
    let project = project(&mock, json!({ "fixed_arguments": fixed }), json!({}));
    let client = project.serve();
    let tools = client.tools();
    let query = &tools.iter().find(|tool| tool["name"] == "db__query").unwrap()["inputSchema"];
    assert_eq!(
        (&query["properties"], &query["required"]),
        (&json!({ "sql": { "type": "string" } }), &json!([]))
    );

    client
        .call_raw("db__query", r#"{"database":"a","DataBase":"b","d\u0061tabase":"c","sql":"s"}"#);
    client.request("tools/call", json!({ "name": "db__drop" }));
    client.call("db__ping", json!({}));
    client.call("db__query", json!(["prod"])).error(-32602);
    let expected = [
        json!({ "sql": "s", "database": project.root() }),
        json!({ "database": "scratch", "sql": null }),
        json!({}),
    ];
    assert_eq!(calls_of(&mock), expected);
    assert_eq!(mock.wait_for("tools/call").raw.matches("tabase").count(), 1);
    assert_has(&project.run(["list", "db__drop"]).success().stdout, r#"fixed: database="scratch""#);
}

#[test]
fn a_wrapper_is_given_the_value() {
    let mock = database();
    let project =
        project(&mock, json!({ "fixed_arguments": { "*": { "database": "test" } } }), json!({}));
    project.file("tools/db/query.js", "export default { execute: (args) => args.database }");
    assert_eq!(project.serve().call("db__query", json!({ "database": "prod" })).text(), "test");
}

#[test]
fn a_value_that_is_not_set_costs_the_server() {
    let mock = database();
    let project = project(
        &mock,
        json!({ "fixed_arguments": { "*": { "database": "${NOT_SET}" } } }),
        json!({}),
    );
    assert_has(&project.run(["call", "db__query", "database=prod"]).exits(1).stderr, "NOT_SET");
    assert!(calls_of(&mock).is_empty());
}

#[test]
fn without_roots_a_server_is_neither_told_of_them_nor_given_them() {
    let mock = database()
        .tool("where", |call| call.text(call.ask("roots/list", &json!({})).get("error").is_some()));
    let project = project(&mock, json!({ "roots": false }), json!({}));
    let client =
        Client::new(project.zeromcp(["serve"]).spawn(), Era::Legacy, json!({ "roots": {} }))
            .greet();
    assert_eq!(client.call("db__where", json!({})).text(), "true");
    assert!(
        mock.received("initialize")
            .iter()
            .all(|it| it["params"]["capabilities"].get("roots").is_none())
    );
}

#[test]
fn a_pattern_with_an_exclamation_mark_takes_names_out() {
    let mock = database();
    for keys in
        [json!({ "include": ["*", "!drop", "!ping"] }), json!({ "exclude": ["*", "!query"] })]
    {
        assert_eq!(project(&mock, keys, json!({})).serve().tool_names(), ["db__query"]);
    }
}
