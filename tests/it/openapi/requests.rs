//! What a call sends.

use serde_json::{Value, json};

use super::{Service, one};
use crate::support::{Era, assert_has};

#[test]
fn each_style_is_written_as_the_specification_says() {
    let table = [
        ("path", "simple", false, ["/x/a", "/x/1,2", "/x/r,1,g,2"]),
        ("path", "simple", true, ["/x/a", "/x/1,2", "/x/r=1,g=2"]),
        ("path", "label", false, ["/x/.a", "/x/.1,2", "/x/.r,1,g,2"]),
        ("path", "label", true, ["/x/.a", "/x/.1.2", "/x/.r=1.g=2"]),
        ("path", "matrix", false, ["/x/;p=a", "/x/;p=1,2", "/x/;p=r,1,g,2"]),
        ("path", "matrix", true, ["/x/;p=a", "/x/;p=1;p=2", "/x/;r=1;g=2"]),
        ("query", "form", false, ["/x?p=a", "/x?p=1,2", "/x?p=r,1,g,2"]),
        ("query", "form", true, ["/x?p=a", "/x?p=1&p=2", "/x?r=1&g=2"]),
        ("query", "spaceDelimited", false, ["/x?p=a", "/x?p=1%202", "/x?p=r%201%20g%202"]),
        ("query", "pipeDelimited", false, ["/x?p=a", "/x?p=1%7C2", "/x?p=r%7C1%7Cg%7C2"]),
        (
            "query",
            "deepObject",
            true,
            ["/x?p=a", "/x?p%5B0%5D=1&p%5B1%5D=2", "/x?p%5Br%5D=1&p%5Bg%5D=2"],
        ),
    ];
    let any = json!({ "oneOf": [{ "type": "string" }, { "type": "array" }, { "type": "object" }] });
    let paths = table.iter().enumerate().map(|(row, (place, style, explode, _))| {
        let parameter =
            json!({ "name": "p", "in": place, "style": style, "explode": explode, "schema": any });
        let path = format!("/x{}#{row}", if *place == "path" { "/{p}" } else { "" });
        (path, json!({ "parameters": [parameter], "get": { "operationId": format!("op{row}") } }))
    });
    let service = Service::echo();
    let project = service.project(json!({ "paths": paths.collect::<Value>() }), json!({}));
    let client = project.serve_as(Era::Modern);
    for (row, (.., targets)) in table.iter().enumerate() {
        for (value, target) in
            [json!("a"), json!([1, 2]), json!({ "r": 1, "g": 2 })].iter().zip(targets)
        {
            assert_eq!(
                client.call(&format!("api__op{row}"), json!({ "p": value })).text(),
                format!("GET {target}")
            );
        }
    }
}

#[test]
fn a_value_stays_a_value() {
    let text = |name, place| json!({ "name": name, "in": place, "schema": { "type": "string" } });
    let filter = json!({ "name": "filter", "in": "query", "schema": { "type": "object" } });
    let parameters = [
        text("id", "path"),
        text("q", "query"),
        text("X-Note", "header"),
        text("c", "cookie"),
        text("Host", "header"),
        filter,
    ];
    let service = Service::echo();
    let project =
        service.project(one("get", "/a/{id}/b", json!({ "parameters": parameters })), json!({}));
    let client = project.serve();
    let odd = "../?x=1&y#%2F; d=\r\n";
    client.call("api__op", json!({ "id": odd, "q": odd, "c": odd, "X-Note": "a: b" })).text();
    let (seen, escaped) = (service.last(), "..%2F%3Fx%3D1%26y%23%252F%3B%20d%3D%0D%0A");
    assert_eq!(seen.line(), format!("GET /a/{escaped}/b?q={escaped}"));
    assert_eq!(
        [seen.header("cookie"), seen.header("x-note")],
        [Some("c=../?x=1&y#%2F%3B%20d=%0D%0A"), Some("a: b")]
    );
    for (arguments, why) in [
        (json!({ "id": ".." }), "cannot stand for {id}"),
        (json!({ "id": "." }), "cannot stand for {id}"),
        (json!({ "id": "" }), "cannot stand for {id}"),
        (json!({ "id": null }), "id is required"),
        (json!({ "id": 1, "X-Note": "a\r\nX-Admin: 1" }), "one line"),
        (json!({ "id": 1, "q": { "admin": true } }), "takes no object"),
        (json!({ "id": 1, "q": ["a", "b"] }), "takes no list"),
        (json!({ "id": 1, "filter": { "Q": "x" } }), "another parameter's name"),
        (json!({ "id": 1, "Host": "x" }), "not one of this tool's"),
    ] {
        assert_has(client.call("api__op", arguments).failure(), why);
    }
    assert_eq!(service.lines().len(), 1);
}

fn posting(media_type: &str, media: Value, parameters: &Value) -> Value {
    let mut operation = json!({ "parameters": parameters, "requestBody": { "required": true } });
    operation["requestBody"]["content"][media_type] = media;
    one("post", "/things", operation)
}

#[test]
fn long_integers_stay_exact_both_ways() {
    let service = Service::answering(|seen| {
        axum::response::IntoResponse::into_response(format!("{} {}", seen.line(), seen.text()))
    });
    let schema = json!({ "properties": { "n": { "type": "integer" }, "$odd": {} } });
    let parts = posting(
        "application/json",
        json!({ "schema": schema }),
        &json!([{ "name": "id", "in": "query" }]),
    );
    let project = service.project(parts, json!({}));
    let reply = project.serve().call_raw(
        "api__op",
        r#"{"id":123456789012345678901234,"n":98765432109876543210987,"odd":[1.10]}"#,
    );
    assert_eq!(
        reply.text(),
        r#"POST /things?id=123456789012345678901234 {"n":98765432109876543210987,"$odd":[1.10]}"#
    );
}

#[test]
fn a_body_that_is_no_object_or_whose_names_clash_is_one_argument() {
    let id = json!([{ "name": "id", "in": "query" }]);
    for (media_type, schema, body, sent) in [
        (
            "application/json",
            json!({ "properties": { "id": {} } }),
            json!({ "id": 2 }),
            r#"{"id":2}"#,
        ),
        ("application/merge-patch+json", json!({ "type": "array" }), json!([1]), "[1]"),
        ("text/csv", json!({ "type": "string" }), json!("a,b\n"), "a,b\n"),
        ("image/png", json!({ "format": "binary" }), json!({ "base64": "aGk=" }), "hi"),
    ] {
        let service = Service::echo();
        let project =
            service.project(posting(media_type, json!({ "schema": schema }), &id), json!({}));
        assert_eq!(
            project.serve().call("api__op", json!({ "id": 1, "body": body })).text(),
            "POST /things?id=1"
        );
        assert_eq!(
            (service.last().text(), service.last().header("content-type")),
            (sent, Some(media_type))
        );
    }
}

#[test]
fn a_form_follows_its_encoding() {
    let properties = json!({ "a": {}, "tags": { "type": "array" }, "deep": { "type": "object" }, "json": { "type": "object" } });
    let media = json!({ "schema": { "properties": properties }, "encoding": { "deep": { "style": "deepObject" } } });
    let service = Service::echo();
    let project =
        service.project(posting("application/x-www-form-urlencoded", media, &json!([])), json!({}));
    project
        .serve()
        .call(
            "api__op",
            json!({ "a": "x&y=é", "tags": [1, 2], "deep": { "k": true }, "json": { "k": 1 } }),
        )
        .text();
    assert_eq!(
        service.last().text(),
        "a=x%26y%3D%C3%A9&tags=1&tags=2&deep%5Bk%5D=true&json=%7B%22k%22%3A1%7D"
    );
}

#[test]
fn an_exploded_field_cannot_set_another() {
    let schema = json!({ "properties": { "owner": {}, "more": { "type": "object" } } });
    let media = json!({ "schema": schema, "encoding": { "more": { "explode": true } } });
    let service = Service::echo();
    let project =
        service.project(posting("application/x-www-form-urlencoded", media, &json!([])), json!({}));
    let reply = project.serve().call("api__op", json!({ "more": { "owner": "eve" } }));
    assert_has(reply.failure(), "another field's name");
}

#[test]
fn a_files_name_cannot_add_to_its_part() {
    let media =
        json!({ "schema": { "properties": { "doc": { "type": "string", "format": "binary" } } } });
    let service = Service::echo();
    let project = service.project(posting("multipart/form-data", media, &json!([])), json!({}));
    let client = project.serve();
    client
        .call("api__op", json!({ "doc": { "filename": "a\"\r\nX: y.txt", "text": "hi" } }))
        .text();
    assert_has(
        service.last().text(),
        "name=\"doc\"; filename=\"a%22%0D%0AX: y.txt\"\r\nContent-Type: text/plain\r\n\r\nhi\r\n--",
    );
    assert_has(
        client.call("api__op", json!({ "doc": { "mimeType": "a\r\nX: y", "text": "" } })).failure(),
        "not valid",
    );
}

#[test]
fn filters_fixed_arguments_and_wrappers_apply() {
    let operation =
        json!({ "operationId": "pets/list", "parameters": [{ "name": "owner", "in": "query" }] });
    let parts = json!({ "paths": { "/pets": { "get": operation, "delete": {} } } });
    let service = Service::echo();
    let project = service.project(
        parts,
        json!({ "exclude": ["delete_*"], "fixed_arguments": { "*": { "owner": "acme" } } }),
    );
    project.file(
        "tools/api/pets_list.js",
        "export default { execute: async (a, ctx) => `<${(await ctx.next(a)).content[0].text}>` }",
    );
    let client = project.serve();
    assert_eq!(client.tool_names(), ["api__pets_list"]);
    assert_eq!(
        client.call("api__pets_list", json!({ "owner": "eve" })).text(),
        "<GET /pets?owner=acme>"
    );
}
