//! The forms that zeromcp itself puts to a user.

use super::{Json, Object};

/// The field has no default, and is required, because some clients accept a form without fields unseen.
const YES_OR_NO: Json = Json::literal(
    r#"{"type":"object","properties":{"allow":{"type":"boolean","title":"Allow"}},"required":["allow"]}"#,
);

pub(crate) fn form(message: &str, schema: Json) -> Object {
    Object::new().with("message", message).with("requestedSchema", schema)
}

pub(crate) fn confirmation(message: &str) -> Object {
    form(message, YES_OR_NO)
}

/// Whether the answer to a [`confirmation`] is a yes.
pub(crate) fn is_allowed(answer: &Object) -> bool {
    answer.text("action").as_deref() == Some("accept")
        && answer.object("content").is_some_and(|it| it.get("allow").is_some_and(Json::is_true))
}
