//! `ctx.exec`: a command with an argument list and no shell. The parent runs it, since a worker
//! has no `PATH`, and so that it dies with its call.

use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use super::permissions::Action;
use super::process::is_among;
use crate::os::{Launcher, System};
use crate::protocol::{Json, Object};

/// The limit for stdout, and again for stderr.
const MAX_OUTPUT: u64 = 16 << 20;

#[derive(Deserialize)]
pub(super) struct Request {
    command: String,
    args: Vec<String>,
    options: Options,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    cwd: Option<PathBuf>,
    input: Option<String>,
}

impl Request {
    pub(super) fn action(&self) -> Action<'_> {
        Action::Exec(&self.command)
    }

    /// `folder` is the configuration's folder.
    pub(super) async fn run(self, folder: &Path, launcher: &Launcher) -> Result<Object, String> {
        let Self { command: name, args, options } = self;
        // The command is looked up from `folder`. From `cwd`, a permitted `./script` could be any file.
        let found =
            launcher.find(&name, None, folder).await.map_err(|_| match name.split_once(' ') {
                Some((first, _)) => format!(
                    "The command {name:?} was not found. There is no shell, so arguments go in a \
                 list: ctx.exec({first:?}, [...])"
                ),
                None => {
                    format!("The command {name:?} was not found. Install it, or give its full path")
                }
            })?;
        // The rest of the environment may hold secrets.
        let mut command = launcher.command(&found, is_among(System::CURRENT.basic_variables()));
        command.args(args).current_dir(folder.join(options.cwd.unwrap_or_default()));
        let input = options.input.unwrap_or_default();
        output(launcher, command, &input)
            .await
            .map_err(|error| format!("Running {name} failed: {error}"))
    }
}

async fn output(launcher: &Launcher, command: Command, input: &str) -> io::Result<Object> {
    let (mut group, (mut stdin, stdout, stderr)) = launcher.spawn(command)?;
    let feed = async move {
        // A command need not read its input.
        let _ = stdin.write_all(input.as_bytes()).await;
        Ok(())
    };
    let exit = async {
        let status = group.leader_exit().await;
        // Processes that the command left running would hold the pipes open.
        group.kill().await;
        status
    };
    let ((), stdout, stderr, status) = tokio::try_join!(feed, text(stdout), text(stderr), exit)?;
    let code = Json::of(&status.code());
    Ok(Object::new().with("code", code).with("stdout", &*stdout).with("stderr", &*stderr))
}

async fn text(stream: impl AsyncRead + Unpin) -> io::Result<String> {
    let (mut bytes, mut stream) = (Vec::new(), stream.take(MAX_OUTPUT + 1));
    stream.read_to_end(&mut bytes).await?;
    if stream.limit() == 0 {
        return Err(io::Error::other(format!("it wrote more than {} MiB", MAX_OUTPUT >> 20)));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
