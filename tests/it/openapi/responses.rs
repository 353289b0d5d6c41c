//! What a response becomes, and which redirects are followed.

use axum::response::IntoResponse;
use http::StatusCode;
use serde_json::json;

use super::{Service, one};
use crate::support::assert_has;

#[test]
fn a_body_is_a_text_an_image_or_a_resource_and_a_failure_has_its_status() {
    let service = Service::answering(|seen| {
        let (status, media_type, body): (u16, _, &[u8]) = match seen.head.uri.path() {
            "/latin" => (200, "text/plain; charset=iso-8859-1", b"caf\xe9"),
            "/png" => (200, "image/png", b"\x89PNG"),
            "/zip" => (200, "application/zip", b"PK\0\xff"),
            "/none" => (204, "text/plain", b""),
            "/huge" => (200, "text/plain", &[b'x'; 9000]),
            other => (other[1..].parse().unwrap(), "application/json", br#"{"why":"no"}"#),
        };
        (StatusCode::from_u16(status).unwrap(), [("content-type", media_type)], body)
            .into_response()
    });
    let project = service.project(one("post", "/{what}", json!({})), json!({}));
    project.config(
        json!({ "max_message_bytes": 8000, "mcpServers": { "api": { "openapi": "api.json" } } }),
    );
    let client = project.serve();
    let call = |what: &str| client.call("api__op", json!({ "what": what }));
    assert_eq!((call("latin").text(), call("none").text()), ("café", "HTTP 204 No Content"));
    assert_eq!(
        call("png").result()["content"],
        json!([{ "type": "image", "mimeType": "image/png", "data": "iVBORw==" }])
    );
    let resource = json!({ "uri": format!("{}/zip", service.origin), "mimeType": "application/zip", "blob": "UEsA/w==" });
    assert_eq!(call("zip").result()["content"][0]["resource"], resource);
    assert_has(call("huge").failure(), "max_message_bytes");
    for status in
        ["401 Unauthorized", "403 Forbidden", "429 Too Many Requests", "503 Service Unavailable"]
    {
        assert_eq!(call(&status[..3]).failure(), format!("HTTP {status}\n{{\"why\":\"no\"}}"));
    }
    assert_eq!(service.lines().len(), 9);
}

#[test]
fn a_redirect_never_runs_a_request_twice() {
    let service = Service::answering(|seen| match seen.head.uri.path()[1..].parse() {
        Ok(status) => {
            (StatusCode::from_u16(status).unwrap(), [("location", "/there")]).into_response()
        }
        Err(_) => seen.line().into_response(),
    });
    let project = service.project(one("post", "/{status}", json!({})), json!({}));
    let client = project.serve();
    let call = |status: u16| client.call("api__op", json!({ "status": status }));
    assert_eq!((call(303).text(), call(307).text()), ("GET /there", "POST /there"));
    assert_has(call(302).failure(), "The redirect to /there was not followed");
    assert_eq!(service.lines().len(), 5);
}
