//! `zeromcp read`: one resource, by the same route as a client's.

use std::io::{self, IsTerminal};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::call::{ClientOptions, show_text};
use super::{Failure, Globals, output};
use crate::protocol::{Object, method};

/// Read one resource
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The resource's URI, as `zeromcp list --resources` shows it
    uri: String,

    #[command(flatten)]
    client: ClientOptions,
}

const EXAMPLES: &str = "\
Examples:
  zeromcp read resource:///notes.md            A text
  zeromcp read file:///logo.png > logo.png     Bytes, which go only to a pipe or a file

Exits with 1 if the resource cannot be read.";

pub(super) async fn run(Args { uri, client }: Args, globals: &Globals) -> Result<(), Failure> {
    let params = Object::new().with("uri", &*uri);
    let show = |result: Object| {
        if client.json { Ok(output::verbatim(result.to_json())?) } else { show(&result) }
    };
    client
        .run(&uri, globals, async |it| it.request(method::READ_RESOURCE, params).await, show)
        .await
}

fn show(result: &Object) -> Result<(), Failure> {
    for part in result.read::<Vec<Object>>("contents").unwrap_or_default() {
        match (part.text("text"), part.text("blob")) {
            (Some(text), _) => show_text(&text)?,
            (None, Some(blob)) if !io::stdout().is_terminal() => {
                output::bytes(&BASE64_STANDARD.decode(&*blob)?)?;
            }
            _ => output::line("[This is not text. Send the output to a file, or use --json]")?,
        }
    }
    Ok(())
}
