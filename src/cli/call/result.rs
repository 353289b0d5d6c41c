//! A tool's result for a person, or for the next command in a pipe.

use std::io::{self, IsTerminal};

use crate::cli::output;
use crate::cli::terminal::harmless;
use crate::protocol::{Json, Object};

pub(super) fn show(result: &Object) -> io::Result<()> {
    let blocks = result.get("content").and_then(Json::as_array).unwrap_or_default();
    let structured = result.get("structuredContent").filter(|_| blocks.is_empty());
    let mut texts = blocks.iter().map(in_words).chain(structured.map(Json::to_string));
    texts.try_for_each(|text| show_text(&text))
}

/// Text goes to a pipe or a file exactly as it came.
pub(in crate::cli) fn show_text(text: &str) -> io::Result<()> {
    let text = text.strip_suffix('\n').unwrap_or(text);
    if io::stdout().is_terminal() {
        output::verbatim(harmless(text))
    } else {
        output::verbatim(text)
    }
}

/// A content block's text, or else what kind of thing it is.
pub(in crate::cli) fn in_words(block: &Json) -> String {
    let outer = block.as_object().unwrap_or_default();
    let inner = outer.object("resource").unwrap_or_else(|| outer.clone());
    if let Some(text) = inner.get("text") {
        return text.as_str().map_or_else(|| text.to_string(), String::from);
    }
    let labels = [outer.text("type"), inner.text("uri"), inner.text("mimeType")];
    let labels = labels.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let advice = if inner.has("uri") && !inner.has("blob") { "" } else { "; --json shows it" };
    format!("[{labels}{advice}]")
}
