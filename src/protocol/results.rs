//! The members that results share, and builders for the tool results that zeromcp writes itself.

use super::{Era, Json, Object};

pub(crate) const TYPE: &str = "resultType";
/// The type of a modern result that has [`QUESTIONS`] or a [`STATE`], and expects a retry.
pub(crate) const INPUT_REQUIRED: &str = "input_required";
pub(crate) const QUESTIONS: &str = "inputRequests";
/// The client's retry carries this member back unchanged, beside its [`ANSWERS`].
pub(crate) const STATE: &str = "requestState";
pub(crate) const ANSWERS: &str = "inputResponses";

/// A result of one text block.
pub(crate) fn text(text: &str) -> Object {
    Object::new().with("content", text_content(text))
}

pub(crate) fn text_content(text: &str) -> Json {
    Json::array([&text_block(text)])
}

pub(crate) fn text_block(text: &str) -> Json {
    Object::new().with("type", Json::literal(r#""text""#)).with("text", text).into()
}

/// A tool result that reports a failure. Clients show it to the model, unlike a JSON-RPC error.
pub(crate) fn error(reason: &str) -> Object {
    text(reason).with("isError", Json::TRUE)
}

pub(crate) fn is_error(result: &Object) -> bool {
    result.get("isError").is_some_and(Json::is_true)
}

pub(crate) fn needs_input(result: &Object) -> bool {
    result.text(TYPE).as_deref() == Some(INPUT_REQUIRED)
}

/// The task that a result of this era announces, if it is of that kind.
pub(crate) fn started_task(result: &Object, era: Era) -> Option<Object> {
    match era {
        Era::Legacy => result.object("task"),
        Era::Modern => (result.get(TYPE)?.as_str()? == "task").then(|| result.clone()),
    }
}

/// The text of each text block of a tool's result.
pub(crate) fn texts(result: &Object) -> Vec<String> {
    let blocks = result.read::<Vec<Object>>("content").unwrap_or_default();
    blocks.iter().filter_map(|block| block.read("text")).collect()
}
