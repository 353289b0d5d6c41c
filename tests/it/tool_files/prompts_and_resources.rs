//! The prompts and resources folders.

use serde_json::{Value, json};

use crate::support::{Client, Era, Project, assert_has};

fn project() -> Project {
    Project::with_config(json!({ "prompts": "prompts", "resources": "resources" }))
}

fn read(client: &Client, uri: &str) -> Value {
    client.request("resources/read", json!({ "uri": uri })).result()["contents"][0].clone()
}

#[test]
fn a_prompt_is_listed_checked_and_rendered() {
    let project = project();
    project.file(
        "prompts/code/review.js",
        "export default {
           description: 'Reviews',
           arguments: { file: 'string', tone: { type: 'string', optional: true, description: 'How' } },
           render: async ({ file }) => [
             { role: 'assistant', content: { type: 'text', text: 'Ready' } },
             `Review ${file.name ?? file}`,
           ],
         };",
    );
    for era in Era::BOTH {
        let client = project.serve_as(era);
        let arguments = json!([
            { "name": "file", "required": true },
            { "name": "tone", "description": "How", "required": false },
        ]);
        assert_eq!(
            client.request("prompts/list", json!({})).result()["prompts"],
            json!([{ "name": "code__review", "description": "Reviews", "arguments": arguments }])
        );
        let get = |given| {
            client.request("prompts/get", json!({ "name": "code__review", "arguments": given }))
        };
        assert_eq!(
            get(json!({ "file": "a.rs" })).result()["messages"],
            json!([
                { "role": "assistant", "content": { "type": "text", "text": "Ready" } },
                { "role": "user", "content": { "type": "text", "text": "Review a.rs" } },
            ])
        );
        assert_eq!(get(json!({})).error(-32602), "Missing required argument: file");
        assert_has(get(json!({ "file": null })).error(-32603), "at prompts/code/review.js:6");
    }
}

#[test]
fn a_plain_file_is_a_resource_read_afresh() {
    let project = project();
    project.file("resources/notes/to do.md", "old").file("resources/logo.png", [0x89, 0, 0xff]);
    project.file("resources/.env", "hidden");
    let client = project.serve();
    let listed = client.request("resources/list", json!({})).result()["resources"].clone();
    let uris: Vec<_> = listed.as_array().unwrap().iter().map(|it| &it["uri"]).collect();
    let [logo, notes] = ["resource:///logo.png", "resource:///notes/to%20do.md"];
    assert_eq!(uris, [logo, notes]);
    assert_eq!(
        read(&client, logo),
        json!({ "uri": logo, "mimeType": "image/png", "blob": "iQD/" })
    );

    project.file("resources/notes/to do.md", "\u{feff}new");
    let expected = json!({ "uri": notes, "mimeType": "text/markdown", "text": "new" });
    assert_eq!(read(&client, notes), expected);
    for uri in ["resource:///.env", "resource:///../zeromcp.config.json"] {
        assert!(client.request("resources/read", json!({ "uri": uri }))["error"].is_object());
    }
}

#[test]
fn a_module_is_a_resource_or_a_template() {
    let project = project();
    project.file("resources/status.js", "export const read = () => ({ up: true });");
    project
        .file("resources/raw.ts", "export default { uri: 'a://b', read: () => Buffer.of(255) };");
    project.file(
        "resources/user.mjs",
        "export default { uriTemplate: 'users://{id}/name', read: ({ id }) => `User ${id}` };",
    );
    let client = project.serve();
    let uri = "resource:///status";
    let expected = json!({ "uri": uri, "mimeType": "application/json", "text": r#"{"up":true}"# });
    assert_eq!(read(&client, uri), expected);
    assert_eq!(read(&client, "a://b")["blob"], "/w==");
    let templates = client.request("resources/templates/list", json!({}));
    assert_eq!(templates.result()["resourceTemplates"][0]["uriTemplate"], "users://{id}/name");
    let uri = "users://a%20b/name";
    let expected = json!({ "uri": uri, "mimeType": "text/plain", "text": "User a b" });
    assert_eq!(read(&client, uri), expected);
}

#[test]
fn a_prompt_may_call_the_tool_of_its_own_name() {
    let project = project();
    project.file("tools/greet.js", super::HELLO).file(
        "prompts/greet.js",
        "export const render = async (_, ctx) => (await ctx.call('greet')).content[0].text;",
    );
    let reply = project.serve().request("prompts/get", json!({ "name": "greet" }));
    assert_eq!(reply.result()["messages"][0]["content"]["text"], "hello");
}

#[test]
fn a_folders_prefix_tells_plain_files_apart() {
    let folders = json!([{ "path": "a", "prefix": "one" }, { "path": "b", "prefix": "two" }]);
    let project = Project::with_config(json!({ "resources": folders }));
    let client = project.file("a/README.md", "first").file("b/README.md", "second").serve();
    assert_eq!(read(&client, "resource:///one/README.md")["text"], "first");
    assert_eq!(read(&client, "resource:///two/README.md")["text"], "second");
}
