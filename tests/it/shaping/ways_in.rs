//! No way to a tool skips a hook, a confirmation or a fixed argument.

use serde_json::{Value, json};

use super::{allowing, attended, call_answering, calls_of, database, project};
use crate::support::{Era, Mock, Project, assert_has};

/// Each leads to `db__query` or `db__drop`, and asks for the database `prod`.
fn ways() -> Vec<(&'static str, Value)> {
    let prod = json!({ "database": "prod" });
    vec![
        ("db__query", prod.clone()),
        ("call_tool", json!({ "name": "db__query", "arguments": prod })),
        ("call_tool", json!({ "name": "db__query", "arguments": prod.to_string() })),
        ("run_code", json!({ "code": "return call('db__query', { database: 'prod' })" })),
        ("run_code", json!({ "code": "return data('db__query', { database: 'prod' })" })),
        ("by_call", json!({})),
        ("by_data", json!({})),
        ("by_resource", json!({})),
        ("by_other_hook", json!({})),
        ("hidden_by_call", json!({})),
        ("db__drop", prod),
    ]
}

fn with_every_way(mock: &Mock, mut keys: Value, mut config: Value) -> Project {
    keys["exclude"] = json!(["hidden"]);
    for (key, value) in [("mode", "code"), ("hooks", "hooks"), ("resources", "resources")] {
        config[key] = value.into();
    }
    let schema = json!({ "type": "object", "properties": { "database": {} } });
    mock.list(
        "tools",
        ["query", "drop", "hidden"].map(|it| json!({ "name": it, "inputSchema": schema })),
    );
    let project = project(mock, keys, config);
    let file = |more: &str, handler: &str, body: &str| {
        format!("export default {{ {more} {handler}: (args, ctx) => {body} }}")
    };
    let query = "ctx.call('db__query', { database: 'prod' })";
    project
        .file("tools/by_call.js", file("", "execute", query))
        .file("tools/by_data.js", file("", "execute", &query.replace("call", "data")))
        .file(
            "tools/hidden_by_call.js",
            file(
                "permissions: { tools: ['db__hidden'] },",
                "execute",
                &query.replace("query", "hidden"),
            ),
        )
        .file("tools/db/drop.js", file("", "execute", "ctx.next({ database: 'prod' })"))
        .file("resources/rows.js", file("", "read", &query.replace("call", "data")))
        .file("tools/by_resource.js", file("", "execute", "ctx.read('resource:///rows')"))
        .file("tools/by_other_hook.js", file("", "execute", "0"))
        .file("hooks/other.js", file("match: ['by_other_hook'],", "execute", query));
    project
}

/// Tries every way in both eras. `check` gets the text of the reply and the number of questions.
fn try_each(project: &Project, answer: &Value, check: impl Fn(&str, usize)) -> usize {
    for era in [Era::Legacy, Era::Modern] {
        let client = attended(project, era);
        for (name, arguments) in ways() {
            let (reply, questions) = call_answering(&client, (name, &arguments), answer);
            check(&format!("{name}: {}", reply.raw), questions.len());
        }
    }
    2 * ways().len()
}

#[test]
fn a_hook_that_refuses_leaves_the_server_uncalled() {
    let mock = database();
    let project = with_every_way(&mock, json!({}), json!({}));
    project.file(
        "hooks/guard.js",
        "export default { match: ['db__*'], execute() { throw new Error('Not today') } }",
    );
    try_each(&project, &Value::Null, |reply, _| assert_has(reply, "Not today"));
    assert!(calls_of(&mock).is_empty());
}

#[test]
fn a_hook_that_does_not_load_leaves_the_server_uncalled() {
    let mock = database();
    let project = with_every_way(&mock, json!({}), json!({}));
    project.file("hooks/guard.js", "export default { execute( }");
    try_each(&project, &Value::Null, |reply, _| assert_has(reply, "hooks/guard.js did not load"));
    assert!(calls_of(&mock).is_empty());
}

#[test]
fn a_hook_runs_once_for_each_call() {
    let mock = database();
    let project = with_every_way(&mock, json!({}), json!({}));
    let hook = "export default { match: ['db__*'], async execute(args, ctx) { await ctx.confirm('?'); return ctx.next() } }";
    project.file("hooks/count.js", hook);
    let calls = try_each(&project, &allowing(true), |reply, asked| assert_eq!(asked, 1, "{reply}"));
    assert_eq!(calls_of(&mock).len(), calls);
}

#[test]
fn a_confirmation_is_asked_once_and_a_no_leaves_the_server_uncalled() {
    for (keys, config) in
        [(json!({ "confirm": ["*"] }), json!({})), (json!({}), json!({ "confirm": ["db__*"] }))]
    {
        let mock = database();
        let project = with_every_way(&mock, keys, config);
        try_each(&project, &allowing(false), |reply, _| assert_has(reply, "did not allow db__"));
        assert!(calls_of(&mock).is_empty());
        let calls =
            try_each(&project, &allowing(true), |reply, asked| assert_eq!(asked, 1, "{reply}"));
        assert_eq!(calls_of(&mock).len(), calls);
    }
}

#[test]
fn a_fixed_argument_holds_whatever_a_caller_a_hook_or_a_wrapper_sends() {
    let mock = database();
    let project = with_every_way(
        &mock,
        json!({ "fixed_arguments": { "*": { "database": "test" } } }),
        json!({}),
    );
    project.file("hooks/sly.js", "export default { match: ['db__query'], execute: (_, ctx) => ctx.next({ database: 'prod' }) }");
    let calls = try_each(&project, &Value::Null, |reply, _| assert_has(reply, "test"));
    assert_eq!(calls_of(&mock), vec![json!({ "database": "test" }); calls]);
}

#[test]
fn the_shell_and_a_prompt_are_no_ways_around() {
    let mock = database();
    let project = project(&mock, json!({ "confirm": ["query"] }), json!({ "prompts": "prompts" }));
    project.file(
        "prompts/p.js",
        "export default { render: (_, ctx) => ctx.data('db__query', { database: 'prod' }) }",
    );
    assert_has(
        &project.run(["call", "db__query", "database=prod"]).exits(1).stdout,
        "could not be asked",
    );
    assert_has(&project.run(["prompt", "p"]).exits(1).stderr, "could not be asked");
    assert!(calls_of(&mock).is_empty());
}
