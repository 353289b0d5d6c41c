//! The ways in which the system asks a process to end.

use std::io;

use tokio_util::sync::CancellationToken;

use super::native::signals::{closed_terminal, stop_request};

/// What to do when the terminal that started the process is closed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum HangUp {
    Stop,
    Ignore,
}

/// The token is cancelled by Ctrl-C, or by any other request to end.
pub(crate) fn stop_signal(hang_up: HangUp) -> io::Result<CancellationToken> {
    // A signal that has once been caught no longer ends the process, even if nobody waits for it.
    let (request, closed_terminal) = (stop_request()?, closed_terminal()?);
    let stop = CancellationToken::new();
    let token = stop.clone();
    tokio::spawn(async move {
        tokio::select! {
            Some(()) = request => stop.cancel(),
            Some(()) = closed_terminal, if hang_up == HangUp::Stop => stop.cancel(),
            else => {}
        }
    });
    Ok(token)
}
