//! From a description to its tools, and what a bad one costs.

use axum::response::IntoResponse;
use serde_json::{Value, json};

use super::{Service, one};
use crate::support::{Mock, Project, assert_has};

const YAML: &str = "\
openapi: 3.1.0
servers:
  - url: /{version}
    variables: { version: { default: v1 } }
paths:
  /lights/{id}:
    get:
      summary: Read a light
      description: More about it.
      parameters:
        - { name: state, in: query, schema: { enum: [on, no] } }
      responses: { 200: { description: Fine } }
";

#[test]
fn yaml_from_a_url_is_served_beside_that_url_however_it_was_saved() {
    for text in [YAML.to_owned(), format!("\u{feff}{}", YAML.replace('\n', "\r\n"))] {
        let service = Service::answering(move |_| text.clone().into_response());
        let project = Project::with_config(json!({}));
        project
            .run(["add", "api", "--openapi", &format!("{}/docs/api.yaml", service.origin)])
            .success();
        let client = project.serve();
        let tool = client.tools().remove(0);
        assert_eq!(
            (&tool["description"], &tool["annotations"]["readOnlyHint"]),
            (&json!("Read a light\n\nMore about it."), &json!(true))
        );
        assert_eq!(tool["inputSchema"]["properties"]["state"]["enum"], json!(["on", "no"]));
        client.call("api__get_lights_id", json!({ "id": 7 })).text();
        assert_eq!(service.last().line(), "GET /v1/lights/7");
    }
}

#[test]
fn a_schema_stands_alone_with_only_what_it_uses() {
    let to = |name: &str| json!({ "$ref": format!("#/components/schemas/{name}") });
    let mut parts = one(
        "post",
        "/",
        json!({ "description": "x".repeat(5000), "requestBody": { "required": true, "content": { "application/json": { "schema": to("Pet") } } } }),
    );
    parts["components"]["schemas"] = json!({
        "Unused": {},
        "Base": { "required": ["id", "age"], "properties": { "id": { "readOnly": true }, "age": to("Age") } },
        "Age": { "type": "integer", "nullable": true, "minimum": 0, "exclusiveMinimum": true, "pattern": "(", "x-a": 1 },
        "Pet": { "allOf": [to("Base"), { "properties": { "tree": to("Node") } }] },
        "Node": { "required": ["id"], "properties": { "id": { "readOnly": true }, "next": to("Node") } },
    });
    let tool = Service::echo().project(parts, json!({})).serve().tools().remove(0);
    let node = json!({ "$ref": "#/$defs/Node" });
    let expected = json!({
        "type": "object", "required": ["age"], "additionalProperties": false,
        "properties": { "age": { "type": ["integer", "null"], "exclusiveMinimum": 0 }, "tree": node },
        "$defs": { "Node": { "required": [], "properties": { "next": node } } },
    });
    assert_eq!((&tool["inputSchema"], tool.get("outputSchema")), (&expected, None));
    assert_eq!(tool["description"].as_str().unwrap().chars().count(), 1000);
}

#[test]
fn an_operation_that_cannot_be_served_costs_no_other() {
    let service = Service::echo();
    let with = |reference: &str| json!({ "get": { "parameters": [{ "name": "p", "in": "query", "schema": { "$ref": reference } }] } });
    let parts = json!({
        "paths": { "/fine": { "get": {} }, "/gone": with("#/nowhere"), "/loop": with("#/a"), "/far": with(&service.origin), "/wide": with("#/n/0") },
        "a": { "$ref": "#/a" },
        "n": (1..=9).map(|next| json!({ "allOf": vec![json!({ "$ref": format!("#/n/{next}") }); 9] })).chain([json!({})]).collect::<Value>(),
    });
    let listed = service.project(parts, json!({})).run(["list", "--json"]).success();
    assert_eq!(listed.json()["tools"].as_array().unwrap().len(), 1);
    for why in [
        r##"GET /gone: the $ref "#/nowhere" leads nowhere"##,
        "in a circle",
        "never fetched",
        "GET /wide: its input has more than",
    ] {
        assert_has(&listed.stderr, why);
    }
    assert!(service.lines().is_empty());
}

#[test]
fn a_bad_description_costs_only_its_entry_and_its_error_names_the_place() {
    let laughs = (1..30).fold("a0: &a0 [x, x]\n".to_owned(), |all, n| {
        all + &format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)
    });
    let other = Mock::stdio().tools(["t"]);
    for (text, why) in [
        (r#"{"swagger": "2.0"}"#.to_owned(), "swagger2openapi"),
        ("{\n\"openapi\": }".into(), "line 2"),
        ("openapi: 3.0.0\npaths: [\n".into(), "line 2"),
        ("openapi: 3.0.0\npaths: {}".into(), "give the entry the API's \"url\""),
        ("<html>".into(), "not the page that shows it"),
        (format!("{{\"a\":{}", "[".repeat(100_000)), "recursion limit"),
        (format!("a: {}", "[".repeat(100_000)), "not valid YAML"),
        (format!("{{\"a\":[{}0]}}", "0,".repeat(2_000_000)), "more than 2000000 values"),
        (laughs, "not valid YAML"),
    ] {
        let project = Project::with_config(
            json!({ "mcpServers": { "api": { "openapi": "api.yaml" }, "other": other.entry() } }),
        );
        let listed = project.file("api.yaml", text).run(["list", "--json"]).exits(1).json();
        assert_has(listed["servers"][0]["error"].as_str().unwrap(), why);
        assert_eq!(listed["tools"][0]["name"], "other__t");
    }
}

#[test]
fn an_edit_applies_at_once_and_a_broken_one_changes_nothing() {
    let service = Service::echo();
    let project = service.project(one("get", "/x", json!({})), json!({}));
    let (client, good) = (project.serve(), project.read("api.json"));
    project.file("api.json", "{");
    client.wait_log("Keeping the tools of api");
    assert_eq!(client.call("api__op", json!({})).text(), "GET /x");
    project.file("api.json", good.replace("\"op\"", "\"renamed\""));
    client.wait_for_tools(&["api__renamed"]);
}

#[test]
fn add_says_when_an_api_has_hundreds_of_tools() {
    let paths: Value = (0..200).map(|n| (format!("/{n}"), json!({ "get": {} }))).collect();
    let project = Project::with_config(json!({}));
    project.file("big.json", json!({ "openapi": "3.0.0", "paths": paths }).to_string());
    let said =
        project.run(["add", "big", "http://127.0.0.1:9", "--openapi", "big.json"]).success().stdout;
    assert_has(
        &said,
        r#"big lists 200 tools, which is a lot to put before a model. Choose some with "include", or set "mode": "search""#,
    );
}
