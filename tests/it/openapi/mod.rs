//! A REST API as a server.
#![cfg(test)]

mod credentials;
mod descriptions;
mod requests;
mod responses;

use std::sync::Arc;

use axum::body::Bytes;
use axum::response::{IntoResponse, Response};
use http::request::Parts;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use crate::support::{Project, RUNTIME};

/// A request as it arrived.
#[derive(Clone)]
struct Seen {
    head: Parts,
    body: Bytes,
}

impl Seen {
    fn line(&self) -> String {
        format!("{} {}", self.head.method, self.head.uri)
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name).map(|value| value.to_str().unwrap())
    }

    fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }
}

/// A web server on loopback that remembers its requests.
struct Service {
    origin: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    _task: AbortOnDropHandle<()>,
}

impl Service {
    fn answering(answer: impl Fn(&Seen) -> Response + Clone + Send + Sync + 'static) -> Self {
        let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (origin, seen) =
            (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Vec<_>>>::default());
        let all = Arc::clone(&seen);
        let routes = axum::Router::new()
            .fallback(async move |head, body| answer(all.lock().push_mut(Seen { head, body })));
        let task = RUNTIME.spawn(async { axum::serve(listener, routes).await.unwrap() });
        Self { origin, seen, _task: AbortOnDropHandle::new(task) }
    }

    /// It answers with the request's line.
    fn echo() -> Self {
        Self::answering(|seen| seen.line().into_response())
    }

    fn lines(&self) -> Vec<String> {
        self.seen.lock().iter().map(Seen::line).collect()
    }

    fn last(&self) -> Seen {
        self.seen.lock().last().unwrap().clone()
    }

    /// A project whose server `api` is this service, as a file with these `parts` describes it.
    fn project(&self, mut parts: Value, mut entry: Value) -> Project {
        parts["openapi"] = "3.0.3".into();
        parts["servers"] = json!([{ "url": self.origin }]);
        entry["openapi"] = "api.json".into();
        let project = Project::with_config(json!({ "mcpServers": { "api": entry } }));
        project.file("api.json", parts.to_string());
        project
    }
}

/// The parts of a description whose one operation is the tool `api__op`.
fn one(method: &str, path: &str, mut operation: Value) -> Value {
    operation["operationId"] = "op".into();
    json!({ "paths": { path: { method: operation } } })
}
