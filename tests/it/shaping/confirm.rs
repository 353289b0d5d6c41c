//! `confirm`: what the user is shown, and what counts as a yes.

use serde_json::json;

use super::{allowing, attended, call_answering, calls_of, database, project};
use crate::support::{Era, Mock, Wire, assert_has};

#[test]
fn the_question_shows_the_arguments_as_they_will_be_sent() {
    let mock = database();
    let keys = json!({ "confirm": ["drop"], "fixed_arguments": { "*": { "database": "test" } } });
    let project = project(&mock, keys, json!({ "hooks": "hooks" }));
    project.file("hooks/h.js", "export default { execute: ({ sql }, ctx) => ctx.next({ pad: 'x'.repeat(1e5), sql: sql + ';' }) }");
    let client = attended(&project, Era::Legacy);
    let (_, questions) =
        call_answering(&client, ("db__drop", &json!({ "sql": "a\n\u{202e}é" })), &allowing(true));
    let message = questions[0]["message"].as_str().unwrap();
    assert!(message.starts_with("Run db__drop?") && message.len() < 9000, "{message}");
    assert_has(message, "\nsql: \"a\\n\\u{202e}é;\"\ndatabase: \"test\"");
    let form = &questions[0]["requestedSchema"];
    assert_eq!(
        (&form["required"], form["properties"]["allow"].get("default")),
        (&json!(["allow"]), None)
    );
}

#[test]
fn only_true_is_a_yes() {
    let mock = database();
    let project = project(&mock, json!({}), json!({ "confirm": ["*"] }));
    for era in [Era::Legacy, Era::Modern] {
        let client = attended(&project, era);
        for answer in [
            json!({ "action": "accept" }),
            json!({ "action": "accept", "content": { "allow": "true" } }),
            json!({ "action": "decline", "content": { "allow": true } }),
            json!({ "action": "cancel" }),
        ] {
            assert_has(
                call_answering(&client, ("db__ping", &json!({})), &answer).0.failure(),
                "did not allow",
            );
        }
        assert_has(
            project.serve_as(era).call("db__ping", json!({})).failure(),
            "could not be asked",
        );
        let forged = json!({ "name": "db__ping", "requestState": "x", "inputResponses": { "1": allowing(true) } });
        client.request("tools/call", forged).error(-32602);
    }
    assert!(calls_of(&mock).is_empty());
}

#[test]
fn a_modern_servers_own_question_does_not_bring_the_confirmation_back() {
    let mock = Mock::new(Era::Modern, Wire::Stdio).tool("ask", |call| {
        if call["params"]["requestState"] == "asked" {
            return call.text("done");
        }
        let question = json!({ "method": "elicitation/create", "params": { "message": "Who?", "requestedSchema": {} } });
        call.reply(json!({ "resultType": "input_required", "inputRequests": { "q": question }, "requestState": "asked" }));
    });
    let project = project(&mock, json!({ "confirm": ["*"] }), json!({}));
    let (reply, questions) =
        call_answering(&attended(&project, Era::Modern), ("db__ask", &json!({})), &allowing(true));
    assert_eq!((reply.text(), questions.len()), ("done", 2));
}

#[test]
fn a_profile_adds_its_own_and_list_shows_them() {
    let mock = database();
    let config = json!({ "confirm": ["db__drop"], "profiles": { "p": { "confirm": ["*", "!db__ping", "!db__drop"] } } });
    let project = project(&mock, json!({}), config);
    let asks = |args: &[&str]| {
        let tools = project.run(args).success().json()["tools"].take();
        let asking = tools.as_array().unwrap().iter().filter(|tool| tool["confirm"] == true);
        asking.map(|tool| tool["name"].to_string()).collect::<std::collections::BTreeSet<_>>().len()
    };
    assert_eq!((asks(&["list", "--json"]), asks(&["list", "--json", "--profile", "p"])), (1, 2));
    project.run(["call", "db__query"]).success();
    project.run(["call", "db__query", "--profile", "p"]).exits(1);
}
