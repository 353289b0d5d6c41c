//! Job objects, and this process's own place among the others.

use std::io;
use std::process::ExitCode;

use process_wrap::tokio::{CommandWrap, CreationFlags, JobObject};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

/// Puts the child into a job, which whatever it starts will join. A client that the desktop started
/// has no console, so each child would open a window of its own.
pub(in crate::os) fn lead_group(command: &mut CommandWrap) {
    command.wrap(CreationFlags(CREATE_NO_WINDOW)).wrap(JobObject);
}

/// A child has a console of its own, and is never stopped for using it.
pub(in crate::os) async fn stopped_at_terminal(_leader: Option<u32>) -> Option<()> {
    None
}

/// A child is in its parent's job, and so never outlives it.
pub(crate) fn is_child_of(_parent: u32) -> bool {
    true
}

/// A process may have millions of handles.
pub(crate) fn raise_file_limit() {}

/// No process has to wait for orphans.
pub(crate) fn run_as_init() -> Option<io::Result<ExitCode>> {
    None
}
