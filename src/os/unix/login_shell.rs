//! The `PATH` that the user has in a terminal. A client that the desktop started has a bare one.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::process::Stdio;
use std::time::Duration;

use process_wrap::tokio::{CommandWrap, KillOnDrop, ProcessSession};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::os::{Environment, clock};

const TIMEOUT: Duration = Duration::from_secs(5);

pub(in crate::os) async fn path(environment: &Environment) -> Option<OsString> {
    // Version managers set the `PATH` in files that only an interactive shell reads.
    // Such a shell would take over the terminal, so it gets a session of its own.
    let mut shell = Command::new(environment.var_os("SHELL").unwrap_or("/bin/sh".as_ref()));
    shell.env_clear().envs(environment.variables());
    shell.args(["-i", "-l", "-c", "echo; /usr/bin/env"]);
    shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut shell = CommandWrap::from(shell).wrap(KillOnDrop).wrap(ProcessSession).spawn().ok()?;
    let mut lines = BufReader::new(shell.stdout().take()?).split(b'\n');
    let read = async {
        loop {
            if let Some(path) = lines.next_segment().await.ok()??.strip_prefix(b"PATH=") {
                return Some(OsString::from_vec(path.to_vec()));
            }
        }
    };
    clock::timeout(TIMEOUT, read).await.ok()?
}
