//! The parent's share of one call of a Node or Python file: the checks, and making the result.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::local::checks::ambiguity::Recipient;
use crate::local::checks::schema::Schemas;
use crate::local::checks::verbatim;
use crate::os::offload;
use crate::protocol::{Json, Object, RpcError, results};

/// Each type of content block, with the member that it cannot do without.
const BLOCK_BODIES: [(&str, &str); 5] = [
    ("text", "text"),
    ("image", "data"),
    ("audio", "data"),
    ("resource", "resource"),
    ("resource_link", "uri"),
];
const RESULT_KEYS: [&str; 4] = ["content", "structuredContent", "isError", "_meta"];

/// A schema may be a server's, and slow to check against, so the checks have threads of their own.
pub(in crate::local) struct Exchange {
    schemas: Arc<Schemas>,
    arguments: Json,
    /// The last result that the file got from another tool.
    reply: Mutex<Option<Object>>,
}

impl Exchange {
    pub(in crate::local) async fn begin(
        schemas: Arc<Schemas>,
        arguments: Json,
    ) -> Result<Arc<Self>, RpcError> {
        offload(move || {
            schemas.check_arguments(&arguments).map_err(RpcError::invalid_params)?;
            Ok(Arc::new(Self { schemas, arguments, reply: Mutex::default() }))
        })
        .await
    }

    /// The arguments to send to another tool, when the file has `made` these.
    pub(in crate::local) fn to_send(
        &self,
        made: Json,
        recipient: Recipient,
    ) -> Result<Json, RpcError> {
        let sending = verbatim::restore(made, &self.arguments);
        self.schemas
            .check_sending(&self.arguments, &sending, recipient)
            .map_err(RpcError::internal)?;
        Ok(sending)
    }

    pub(in crate::local) fn note_reply(&self, reply: &Object) {
        *self.reply.lock() = Some(reply.clone());
    }

    /// Turns the worker's `answer` into the tool's result, by the rules of `worker/js/results.js`.
    pub(in crate::local) async fn finish(
        self: Arc<Self>,
        answer: &Object,
    ) -> Result<Object, RpcError> {
        let (mut value, reply) =
            (answer.get("value").cloned().unwrap_or(Json::NULL), self.reply.lock().take());
        let is_reply = answer.get("isReply").is_some_and(Json::is_true);
        let is_whole = value.as_object().is_some_and(|it| is_reply || is_result(&it));
        let original = reply.and_then(|reply| {
            if is_whole { Some(reply.to_json()) } else { reply.get("structuredContent").cloned() }
        });
        if let Some(original) = original {
            value = verbatim::restore(value, &original);
        }
        let text = || value.as_str().unwrap_or_else(|| value.to_string().into());
        let mut result =
            if is_whole { value.as_object().unwrap_or_default() } else { results::text(&text()) };
        if !self.schemas.has_output() {
            return Ok(result);
        }
        if !is_whole {
            result.set("structuredContent", value);
        }
        offload(move || {
            self.schemas.check_result(&result).map(|()| result).map_err(RpcError::internal)
        })
        .await
    }
}

/// Plenty of ordinary data has a `content` list too, such as a page of a wiki.
fn is_result(value: &Object) -> bool {
    let is_block = |block: &Object| {
        let kind = block.text("type").unwrap_or_default();
        BLOCK_BODIES.iter().any(|(known, body)| {
            *known == kind
                && block.get(body).is_some_and(|it| it.is_string() != (*body == "resource"))
        })
    };
    match value.read::<Vec<Object>>("content").as_deref() {
        None => false,
        Some([]) => value.iter().all(|(key, _)| RESULT_KEYS.contains(&&*key)),
        Some(blocks) => blocks.iter().all(is_block),
    }
}
