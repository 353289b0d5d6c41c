//! From an HTTP response to a tool's result.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use http::StatusCode;
use http::header::{CONTENT_TYPE, LOCATION, RETRY_AFTER};
use mime_guess::mime::{self, Mime};
use reqwest::Response;
use url::Url;

use crate::budget::{Budget, Intake};
use crate::net::HttpError;
use crate::os::offload;
use crate::protocol::{Json, Object, results};
use crate::rpc::RequestError;
use crate::secrets::Concealer;
use crate::services::Services;

/// A longer body is converted on another thread.
const LARGE: usize = 256 << 10;

pub(super) async fn read(
    mut response: Response,
    limit: usize,
    budget: &Budget,
) -> Result<Bytes, String> {
    let announced = usize::try_from(response.content_length().unwrap_or(0)).unwrap_or(usize::MAX);
    let (mut whole, mut intake) = (Vec::new(), Intake::new(budget));
    while announced.max(whole.len()) <= limit {
        intake.room(whole.len()).await;
        let chunk = intake.read(response.chunk()).await.map_err(|stalled| stalled.to_string())?;
        match chunk.map_err(|why| HttpError::from(why).to_string())? {
            Some(chunk) => whole.extend_from_slice(&chunk),
            None => return Ok(whole.into()),
        }
    }
    Err(format!("the response is larger than max_message_bytes ({limit})"))
}

/// `url` is the one that was asked for.
pub(super) async fn result(
    response: Response,
    url: Url,
    limit: usize,
    services: &Services,
) -> Result<Object, RequestError> {
    let header = |name| response.headers().get(name).and_then(|it| it.to_str().ok());
    let (status, media_type) =
        (response.status(), header(CONTENT_TYPE).and_then(|it| it.parse().ok()));
    let note = if status.is_redirection() {
        header(LOCATION).map(|to| {
            format!(". The redirect to {to} was not followed, and the request may have run")
        })
    } else {
        header(RETRY_AFTER).map(|when| format!(". Retry-After: {when}"))
    };
    let bytes =
        read(response, limit, &services.budget).await.map_err(RequestError::outcome_unknown)?;
    let answer = Answer { status, note: note.unwrap_or_default(), media_type, bytes, url };
    if answer.bytes.len() < LARGE {
        return Ok(answer.into_result(&services.concealer));
    }
    let concealer = services.concealer.clone();
    Ok(offload(move || answer.into_result(&concealer)).await)
}

struct Answer {
    status: StatusCode,
    /// It follows the status of a failure.
    note: String,
    media_type: Option<Mime>,
    bytes: Bytes,
    url: Url,
}

impl Answer {
    fn into_result(self, concealer: &Concealer) -> Object {
        let Self { status, note, media_type, bytes, url } = self;
        let charset = media_type
            .as_ref()
            .and_then(|it| Encoding::for_label(it.get_param(mime::CHARSET)?.as_str().as_bytes()));
        let (text, _, is_malformed) = charset.unwrap_or(UTF_8).decode(&bytes);
        if !status.is_success() {
            // An error often quotes the request, with its key.
            return results::error(
                concealer.redact(&format!("HTTP {status}{note}\n{text}")).trim_end(),
            );
        }
        if bytes.is_empty() {
            return results::text(&format!("HTTP {status}"));
        }
        let media_type = media_type.unwrap_or(mime::APPLICATION_OCTET_STREAM);
        let is_image = media_type.type_() == mime::IMAGE && media_type.subtype() != mime::SVG;
        let is_text = media_type.type_() == mime::TEXT
            || !(is_malformed
                || is_image
                || text.contains('\0')
                || media_type.subtype() == mime::PDF);
        if is_text {
            return results::text(&text);
        }
        let (encoded, typed) = (
            BASE64_STANDARD.encode(&bytes),
            Object::new().with("mimeType", media_type.essence_str()),
        );
        let block = if is_image {
            typed.with("type", "image").with("data", &*encoded)
        } else {
            let uri = format!("{}{}", url.origin().ascii_serialization(), url.path());
            Object::new().with("type", "resource").with(
                "resource",
                typed.with("uri", &*concealer.redact(&uri)).with("blob", &*encoded),
            )
        };
        Object::new().with("content", Json::array([&block.into()]))
    }
}
