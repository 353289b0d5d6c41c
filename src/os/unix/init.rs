//! The duties of a container's first process.
//!
//! Every orphan in a container becomes that process's child, and stays a zombie until it is waited
//! for. Waiting for any child would take the exit codes of zeromcp's own, so the first process does
//! nothing else, and runs zeromcp as a second one.

use std::env;
use std::io::{self, IsTerminal};
use std::process::{Command, ExitCode};

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, wait};
use tokio::signal::unix::{SignalKind, signal};

/// If this is the first process, runs the same command as its child, and gives the exit code.
pub(crate) fn run_as_init() -> Option<io::Result<ExitCode>> {
    getpid().is_init().then(|| {
        tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(supervise())
    })
}

async fn supervise() -> io::Result<ExitCode> {
    let mut child_ended = signal(SignalKind::child())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hang_up = signal(SignalKind::hangup())?;
    let child = Command::new(env::current_exe()?).args(env::args_os().skip(1)).spawn()?;
    let child = Pid::from_child(&child);
    // A terminal sends Ctrl-C to both processes, and a second one would cut the drain short.
    let has_terminal = io::stdin().is_terminal();
    loop {
        while let Some((ended, status)) = wait(WaitOptions::NOHANG)? {
            if ended == child {
                let code = status.exit_status().or(status.terminating_signal().map(|it| 128 + it));
                return Ok(code.and_then(|it| u8::try_from(it).ok()).unwrap_or(1).into());
            }
        }
        let request = tokio::select! {
            _ = child_ended.recv() => continue,
            _ = terminate.recv() => Signal::TERM,
            _ = interrupt.recv(), if !has_terminal => Signal::INT,
            _ = hang_up.recv() => Signal::HUP,
        };
        kill_process(child, request)?;
    }
}
