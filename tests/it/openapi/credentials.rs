//! Where an API's credentials go, and where they do not.

use axum::Json;
use axum::response::{IntoResponse, Redirect};
use http::StatusCode;
use serde_json::json;

use super::{Service, one};
use crate::support::{Project, assert_has};

const KEY: &str = "key-0123456789";

#[test]
fn auth_goes_where_the_security_scheme_says_and_never_to_another_origin() {
    let key = |place| json!({ "type": "apiKey", "in": place, "name": "k" });
    for (scheme, expected) in [
        (
            json!({ "type": "http", "scheme": "bearer" }),
            format!(r#""authorization": "Bearer {KEY}""#),
        ),
        (json!({ "type": "http", "scheme": "basic" }), "Basic a2V5LTAxMjM0NTY3ODk=".into()),
        (key("header"), format!(r#""k": "{KEY}""#)),
        (key("query"), format!("/x?k={KEY}")),
        (key("cookie"), format!("theme=dark; k={KEY}")),
    ] {
        let other = Service::echo();
        let elsewhere = other.origin.clone();
        let service = Service::answering(move |_| Redirect::temporary(&elsewhere).into_response());
        let mut parts = one(
            "get",
            "/x",
            json!({ "security": [{}, { "s": [] }], "parameters": [{ "name": "X-Tenant", "in": "header" }] }),
        );
        parts["components"]["securitySchemes"] = json!({ "unused": key("query"), "s": scheme });
        let project = service.project(parts, json!({ "auth": "file:key", "headers": { "X-Tenant": "acme", "Cookie": "theme=dark" } }));
        let client = project.file("key", KEY).serve();
        assert_eq!(client.call("api__op", json!({})).text(), "GET /");
        assert_has(client.call("api__op", json!({ "X-Tenant": "eve" })).failure(), "not one of");
        assert_has(&format!("{:?}", service.last().head), &expected);
        let leaked = format!("{:?}", other.last().head);
        assert!(!["key-", "a2V5", "acme", "dark"].iter().any(|it| leaked.contains(it)), "{leaked}");
    }
}

#[test]
fn a_fetched_description_cannot_send_them_elsewhere_and_an_error_does_not_show_them() {
    let api = Service::answering(|seen| {
        (StatusCode::BAD_REQUEST, seen.header("authorization").unwrap().to_owned()).into_response()
    });
    let mut description = one("get", "/x", json!({}));
    description["openapi"] = "3.1.0".into();
    description["servers"] = json!([{ "url": api.origin }]);
    let docs = Service::answering(move |_| Json(description.clone()).into_response());
    let mut entry = json!({ "openapi": docs.origin, "auth": "file:key" });
    let project = Project::with_config(json!({ "mcpServers": { "api": entry } }));
    assert_has(&project.file("key", KEY).run(["list"]).exits(1).stderr, "another origin");

    entry["url"] = format!("{}/v2", api.origin).into();
    let output =
        project.config(json!({ "mcpServers": { "api": entry } })).run(["call", "api__op"]).exits(1);
    assert!(
        output.stdout.contains("HTTP 400") && !output.stdout.contains(KEY),
        "{}",
        output.stdout
    );
    assert_eq!(
        (api.lines(), docs.last().header("authorization")),
        (vec!["GET /v2/x".into()], None)
    );
}

#[test]
fn oauth_gets_a_token_from_the_issuer_that_the_entry_names() {
    let service = Service::answering(|seen| {
        let origin = format!("http://{}", seen.header("host").unwrap());
        match (seen.head.uri.path(), seen.header("authorization")) {
            ("/.well-known/oauth-authorization-server", _) => {
                Json(json!({ "issuer": origin, "token_endpoint": format!("{origin}/token") }))
                    .into_response()
            }
            ("/token", _) => {
                Json(json!({ "access_token": "granted", "token_type": "Bearer" })).into_response()
            }
            ("/x", Some("Bearer granted")) => "in".into_response(),
            ("/x", _) => StatusCode::UNAUTHORIZED.into_response(),
            _ => StatusCode::NOT_FOUND.into_response(),
        }
    });
    let oauth = json!({ "grant": "client_credentials", "client_id": "a", "client_secret": "file:key", "issuer": service.origin });
    let project = service
        .project(one("get", "/x", json!({})), json!({ "url": service.origin, "oauth": oauth }));
    assert_eq!(project.file("key", KEY).run(["call", "api__op"]).success().stdout, "in\n");
}

#[test]
fn a_projects_description_that_has_changed_is_not_used() {
    let service = Service::echo();
    let project = service.project(one("get", "/x", json!({})), json!({}));
    project.file("home/.config/zeromcp/zeromcp.config.json", "{}").run(["trust"]).success();
    project.run(["call", "api__op"]).success();
    project.file("api.json", project.read("api.json").replace("/x", "/y"));
    assert_has(&project.run(["list"]).exits(1).stderr, "zeromcp trust");
}
