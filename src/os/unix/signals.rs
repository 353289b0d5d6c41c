//! The signals that ask a process to end.

use std::io;

use tokio::signal::unix::{SignalKind, signal};

/// Ctrl-C, or `kill`.
pub(in crate::os) fn stop_request() -> io::Result<impl Future<Output = Option<()>>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            received = interrupt.recv() => received,
            received = terminate.recv() => received,
        }
    })
}

pub(in crate::os) fn closed_terminal() -> io::Result<impl Future<Output = Option<()>>> {
    let mut hang_up = signal(SignalKind::hangup())?;
    Ok(async move { hang_up.recv().await })
}
