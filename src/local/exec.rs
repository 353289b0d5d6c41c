//! `ctx.exec`: a command with an argument list and no shell. The parent runs it, since a worker
//! has no `PATH`, and so that it dies with its call.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::permissions::Action;
use super::process::is_among;
use crate::os::{Launcher, Output, System};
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
    #[serde(default)]
    env: BTreeMap<String, String>,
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
        command
            .args(args)
            .envs(options.env)
            .current_dir(folder.join(options.cwd.unwrap_or_default()));
        let input = options.input.unwrap_or_default();
        let output = launcher.output(command, &input, MAX_OUTPUT).await;
        let Output { code, stdout, stderr } =
            output.map_err(|error| format!("Running {name} failed: {error}"))?;
        Ok(Object::new()
            .with("code", Json::of(&code))
            .with("stdout", &*stdout)
            .with("stderr", &*stderr))
    }
}
