//! The members of `ctx` that tell of the call or ask the user, and a file's defaults.

use serde_json::json;

use super::{attended, call_answering, calls_of, database, project};
use crate::support::{Era, Mock, Project, assert_has};

#[test]
fn data_is_the_structured_content_or_the_text_and_a_failure_throws() {
    let mock = Mock::stdio()
        .tool("both", |call| call.reply(json!({ "content": [{ "type": "text", "text": "x" }], "structuredContent": { "n": 1 } })))
        .tool("json", |call| call.text("{\n \"id\": 12345678901234567890\n}"))
        .tool("words", |call| call.text("\"two\nlines\""))
        .tool("fails", |call| call.reply(json!({ "content": [{ "type": "text", "text": "full" }], "isError": true })));
    let project = project(&mock, json!({}), json!({}));
    project.file(
        "tools/get.js",
        "export default { execute: async ({ of }, ctx) => [await ctx.data(of)] }",
    );
    let client = project.serve();
    let get = |tool: &str| client.call("get", json!({ "of": format!("db__{tool}") }));
    assert_eq!(get("both").text(), r#"[{"n":1}]"#);
    assert_eq!(get("json").text(), r#"[{"id":12345678901234567890}]"#);
    assert_eq!(get("words").text(), r#"["\"two\nlines\""]"#);
    assert_has(get("fails").failure(), "db__fails failed: full\n    at tools/get.js:1");
}

#[test]
fn a_form_has_flat_fields_and_throws_where_nobody_can_be_asked() {
    let project = Project::with_config(json!({}));
    project.file(
        "tools/ask.js",
        "export default { execute: (fields, ctx) => ctx.elicit('Who?', fields) }",
    );
    project.file("tools/sure.js", "export default { execute: (_, ctx) => ctx.confirm('Sure?') }");
    let (fields, answer) = (
        json!({ "name": "string", "age": { "type": "integer", "default": 1 } }),
        json!({ "action": "accept", "content": { "name": "Ada" } }),
    );
    for era in [Era::Legacy, Era::Modern] {
        let client = attended(&project, era);
        let (reply, questions) = call_answering(&client, ("ask", &fields), &answer);
        assert_eq!(
            (reply.text(), &questions[0]["requestedSchema"]["required"]),
            (&*answer.to_string(), &json!(["name"]))
        );
        assert_has(
            client.call("ask", json!({ "deep": "object" })).failure(),
            "fields.deep must be",
        );
    }
    let alone = project.serve();
    assert_has(alone.call("ask", fields).failure(), "cannot be asked");
    assert_eq!(alone.call("sure", json!({})).text(), "false");
}

#[test]
fn a_default_makes_an_argument_optional_also_in_a_file_that_only_rewords() {
    let mock = database();
    let project = project(&mock, json!({}), json!({ "execute_timeout": 0 }));
    let input = "input: { database: { type: 'string', default: 'test' } }";
    project.file(
        "tools/own.js",
        format!("export default {{ {input}, execute: (args) => args.database }}"),
    );
    project.file("tools/db/query.js", format!("export default {{ {input} }}"));
    let client = project.serve();
    assert_eq!(client.call("own", json!({})).text(), "test");
    assert_eq!(client.call("own", json!({ "database": "" })).text(), "");
    client.call("db__query", json!({}));
    assert_eq!(calls_of(&mock), [json!({ "database": "test" })]);
}

#[test]
fn a_command_gets_the_variables_that_it_is_given() {
    let project = Project::with_config(json!({}));
    project.file("other/zeromcp.config.json", "{}");
    project.file("tools/run.js", "export default { permissions: { exec: true }, execute: async (a, ctx) => (await ctx.exec(a.program, ['list'], { env: { ZEROMCP_CONFIG: 'other' } })).stdout }");
    let reply = project.serve().call("run", json!({ "program": crate::support::executable() }));
    assert_has(reply.text(), "other");
}
