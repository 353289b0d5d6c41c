//! Asks the user whether a call may run.

use std::fmt::Write;
use std::sync::Arc;

use super::context::CallContext;
use super::error::Denial;
use crate::protocol::{Json, Object, elicitation, method};
use crate::registry::Entry;
use crate::rpc::ServerRequest;

/// The most characters that the question shows of all the values together.
const ROOM: usize = 8000;
/// Each value gets at least this many, so that a long one cannot crowd out the one that matters.
const LEAST_ROOM: usize = 200;

pub(super) async fn ask(cx: &CallContext, tool: &Entry, params: &Object) -> Result<(), Denial> {
    let concealer = &cx.gateway.services.concealer;
    let arguments = params.object("arguments").unwrap_or_default();
    let room = (ROOM / arguments.iter().count().max(1)).max(LEAST_ROOM);
    let mut message = format!("Run {}?", tool.name);
    for (name, value) in arguments.iter() {
        let name = Json::from(&*name).to_string();
        let value =
            value.as_str().map_or_else(|| value.clone(), |text| Json::from(&*text)).to_string();
        let (name, value) =
            (shown(&name[1..name.len() - 1], LEAST_ROOM), shown(&concealer.redact(&value), room));
        let _ = write!(message, "\n{name}: {value}");
    }
    let question =
        ServerRequest::new(method::ELICIT.to_owned(), elicitation::confirmation(&message));
    match cx.client.ask(question).await {
        Ok(answer) if elicitation::is_allowed(&answer) => Ok(()),
        Ok(_) => Err(Denial::Declined(Arc::clone(&tool.name))),
        Err(why) => Err(Denial::Unconfirmed(Arc::clone(&tool.name), why.to_string())),
    }
}

/// The model wrote the text, so whatever could hide or reorder a part of it is spelt out.
fn shown(text: &str, room: usize) -> String {
    let mut characters = text.chars();
    let mut shown = String::new();
    for character in characters.by_ref().take(room) {
        match character {
            ' '..='~' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    match characters.count() {
        0 => shown,
        rest => format!("{shown}… ({rest} more characters)"),
    }
}
