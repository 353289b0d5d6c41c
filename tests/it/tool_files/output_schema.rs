//! A file that lists an `outputSchema` is held to it.

use serde_json::json;

use crate::support::{Project, assert_has};

#[test]
fn a_success_that_breaks_the_schema_fails_the_call() {
    let project = Project::new();
    project.file(
        "tools/count.js",
        "export default {
           outputSchema: { type: 'object', properties: { count: { type: 'number' } }, required: ['count'] },
           execute: ({ value }) => value,
         };",
    );
    let client = project.serve();
    let returning = |value| client.call("count", json!({ "value": value }));
    assert_eq!(returning(json!({ "count": 1 })).result()["structuredContent"]["count"], 1);

    let blocks = json!([{ "type": "text", "text": "Nothing found" }]);
    for (value, why) in [
        (json!("Nothing found"), "The result is not of type"),
        (json!(null), "The result is not of type"),
        (json!({}), "Missing required field: count"),
        (json!({ "count": "three" }), "Field \"count\""),
        (json!({ "content": blocks }), "no structuredContent"),
    ] {
        let reply = returning(value);
        assert_has(reply.failure(), "does not match its outputSchema");
        assert_has(reply.failure(), why);
    }
    assert_eq!(returning(json!({ "content": blocks, "isError": true })).failure(), "Nothing found");
}
