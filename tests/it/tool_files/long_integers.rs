//! Integers that a JavaScript `Number` would round.

use serde_json::json;

use super::{run, site, workbench};
use crate::support::{Era, Mock, Project, assert_has};

const ID: &str = "1234567890123456789";

/// `find` answers with ids that round to one `Number`, and with a float of their size.
fn ledger() -> Mock {
    Mock::stdio().tools(["delete"]).tool("find", |call| {
        let found = format!(r#"{{"id":{ID},"twin":1234567890123456790,"mass":1.5e18}}"#);
        let text = json!([{ "type": "text", "text": found }]);
        call.reply_raw(format!(r#"{{"content":{text},"structuredContent":{found}}}"#));
    })
}

fn sent(server: &Mock) -> String {
    server.received("tools/call").last().unwrap().raw_at(&["params", "arguments"]).to_string()
}

#[test]
fn an_id_stays_exact_from_one_call_to_the_next() {
    let server = ledger();
    let project = Project::with_servers([("up", &server)]);
    project.file("tools/run.js", super::interpreter(&json!({})));
    let client = project.serve();
    let code = "const { id, twin } = (await ctx.call('up__find')).structuredContent;
        await ctx.call('up__delete', { ids: [twin, id], path: `/m/${id}` });
        return { id }";
    assert_eq!(run(&client, code).text(), format!(r#"{{"id":{ID}}}"#));
    assert_eq!(sent(&server), format!(r#"{{"ids":[1234567890123456790,{ID}],"path":"/m/{ID}"}}"#));
}

#[test]
fn run_code_keeps_an_id_that_it_parses_from_text() {
    let server = ledger();
    let project = Project::with_servers([("up", &server)]);
    let mut config: serde_json::Value = project.read(Project::CONFIG).parse().unwrap();
    config["mode"] = "code".into();
    let client = project.config(config).serve();
    let code = "const { id } = JSON.parse((await call('up__find')).content[0].text);
        await call('up__delete', { id });
        return [id]";
    assert_eq!(client.call("run_code", json!({ "code": code })).text(), format!("[{ID}]"));
    assert_eq!(sent(&server), format!(r#"{{"id":{ID}}}"#));
}

#[test]
fn json_reads_and_writes_long_integers_exactly() {
    let (_site, origin) = site("[1234567890123456789]");
    let project = workbench(json!({}), &json!({}));
    let client = project.serve();
    for (code, expected) in [
        (
            "JSON.parse('[9007199254740991,9007199254740992,-9007199254740993,1e18]').map((it) => typeof it)",
            r#"["number","bigint","bigint","number"]"#,
        ),
        ("JSON.parse('[9007199254740993]', (k, v) => (k ? v + 1n : v))", "[9007199254740994]"),
        ("JSON.stringify({ a: 2n ** 70n }, null, 1)", "{\n \"a\": 1180591620717411303424\n}"),
        ("JSON.stringify({ a: [1n], b: 2 }, ['a'])", r#"{"a":[1]}"#),
        ("JSON.stringify([1n], (k, v) => (typeof v === 'bigint' ? `${v}` : v))", r#"["1"]"#),
        (
            "[6.022e23, 2 ** 53 - 1, '9007199254740993']",
            r#"[6.022e+23,9007199254740991,"9007199254740993"]"#,
        ),
        ("Response.json([2n ** 53n + 1n]).text()", "[9007199254740993]"),
        (&format!("`${{await (await fetch('{origin}')).json()}}`"), ID),
    ] {
        assert_eq!(run(&client, &format!("return {code}")).text(), expected, "{code}");
    }
}

#[test]
fn a_number_that_may_be_rounded_fails_the_call_unless_it_is_passed_on_untouched() {
    let server = ledger();
    let project = Project::with_servers([("up", &server)]);
    project.file("tools/run.js", super::interpreter(&json!({})));
    let wrapper = "export default {
        execute: async (args, ctx) => ({ ...(await ctx.next({ ...args, by: 1 })), isError: false }),
      };";
    let client = project.file("tools/up/find.js", wrapper).serve();
    for code in [
        format!("await ctx.call('up__delete', {{ id: Number({ID}n) }})"),
        format!("return {{ id: -{ID} }}"),
        "return JSON.stringify([1e20]).length".to_owned(),
    ] {
        assert_has(run(&client, &code).failure(), "may have been rounded");
    }
    assert!(server.received("tools/call").is_empty());

    let reply = client.call_raw("up__find", r#"{"above":1e18}"#);
    assert_eq!(sent(&server), r#"{"above":1e18,"by":1}"#);
    assert_eq!(reply.raw_at(&["result", "structuredContent", "mass"]), "1.5e18");
}

#[test]
fn a_schema_checks_long_integers_exactly() {
    let project = Project::new();
    let file = "export default {
        input: { id: { type: 'integer', maximum: 9007199254740992n } },
        execute: ({ id }) => `${typeof id} ${id}`,
      };";
    let client = project.file("tools/get.js", file).serve();
    let call = |id: &str| client.call_raw("get", &format!(r#"{{"id":{id}}}"#));
    assert_eq!(call("9007199254740992").text(), "bigint 9007199254740992");
    assert_eq!(call("-123456789012345678901234").text(), "bigint -123456789012345678901234");
    assert_has(call("9007199254740993").failure(), "maximum");
}

#[test]
fn credentials_keep_their_long_integers() {
    let credentials = json!({ "a": { "env": "A" }, "b": { "env": "B" } });
    let project = Project::with_config(json!({ "credentials": credentials }));
    let file = "export default { execute: (_, { credentials: it }) => [it, typeof (it.n ?? it)] };";
    project.file("tools/a/show.js", file).file("tools/b/show.js", file);
    let long = format!("{ID}{ID}");
    let serve = project.zeromcp(["serve"]).env("A", format!("{{\"n\":\n{long}}}")).env("B", ID);
    let client = serve.client(Era::Legacy);
    assert_eq!(client.call("a__show", json!({})).text(), format!(r#"[{{"n":{long}}},"bigint"]"#));
    assert_eq!(client.call("b__show", json!({})).text(), format!(r#"[{ID},"bigint"]"#));
}
