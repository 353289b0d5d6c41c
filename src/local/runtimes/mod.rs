//! Tool files that run on the user's own Node or Python.
//!
//! Their workers speak the same protocol as the embedded one, and only load the file and call it.
//! What the embedded worker checks for itself, the parent checks for them.

mod exchange;
mod launch;
mod sources;

pub(super) use exchange::Exchange;
pub(super) use launch::command;
pub(super) use sources::Sources;
