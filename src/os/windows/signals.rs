//! The console's events that ask a process to end.

use std::io;

use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};

/// Ctrl-C, Ctrl-Break as service managers send it, or the system shutting down.
pub(in crate::os) fn stop_request() -> io::Result<impl Future<Output = Option<()>>> {
    let (mut interrupt, mut terminate, mut shutdown) = (ctrl_c()?, ctrl_break()?, ctrl_shutdown()?);
    Ok(async move {
        tokio::select! {
            received = interrupt.recv() => received,
            received = terminate.recv() => received,
            received = shutdown.recv() => received,
        }
    })
}

pub(in crate::os) fn closed_terminal() -> io::Result<impl Future<Output = Option<()>>> {
    let mut close = ctrl_close()?;
    Ok(async move { close.recv().await })
}
