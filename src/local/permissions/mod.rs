//! What a file declares that it may do.

mod hosts;
mod own_files;
mod policy;

use std::path::{Path, PathBuf};
use std::time::Duration;

use self::hosts::HostPattern;
pub(super) use self::own_files::OwnFiles;
use self::policy::Grant;
pub(super) use self::policy::{Action, Policy};
use crate::config::{Globs, LocalSettings, Runtime};
use crate::os::Environment;
use crate::protocol::{Json, Object};

pub(super) const KEYS: [&str; 5] = ["network", "fs", "exec", "tools", "execute_timeout"];

/// A file's `permissions`, checked.
pub(super) struct Permissions {
    pub(super) policy: Policy,
    pub(super) hidden_tools: Globs,
    pub(super) time_limit: Duration,
}

impl Permissions {
    pub(super) fn read(
        declared: Option<&Json>,
        runtime: Runtime,
        settings: &LocalSettings,
        own_files: &OwnFiles,
        environment: &Environment,
    ) -> Result<Self, String> {
        let declared = declared.map_or(Some(Object::new()), Json::as_object);
        let mut this = Self::absent(settings);
        for (key, value) in declared.ok_or("permissions must be an object")?.iter() {
            let expected = |what| format!("permissions.{key} must be {what}, not {value}");
            match key.as_str() {
                "network" | "fs" | "exec" if runtime != Runtime::Embedded && !value.is_true() => {
                    return Err(format!(
                        "permissions.{key} would not hold, since nothing confines Node or Python. \
                         Remove it, or move the file to a folder without a runtime"
                    ));
                }
                "network" => {
                    this.policy.network =
                        Grant::read(value, HostPattern::read).ok_or_else(|| {
                            expected(r#"false, true or hosts such as ["api.x.com", "*.y.com"]"#)
                        })?;
                }
                "fs" => {
                    (this.policy.read, this.policy.write) =
                        read_fs(value, &settings.folder, environment.home_dir()).ok_or_else(
                            || expected(r#""read", "write" or {read: [paths], write: [paths]}"#),
                        )?;
                }
                "exec" => {
                    this.policy.exec = Grant::read(value, |command| Some(command.to_owned()))
                        .ok_or_else(|| expected("true or a list of commands"))?;
                }
                "tools" => {
                    let globs = value.read().and_then(|patterns| Globs::new(patterns).ok());
                    this.hidden_tools = globs.ok_or_else(|| expected("a list of globs"))?;
                }
                "execute_timeout" => {
                    let time = value.read().ok_or_else(|| expected("whole milliseconds"))?;
                    this.time_limit = Duration::from_millis(time);
                }
                // Ignoring a misspelt `network: false` would leave the network open.
                _ => {
                    return Err(format!(
                        "permissions.{key} is unknown; there are {}",
                        KEYS.join(", ")
                    ));
                }
            }
        }
        // Other files go without the list, so that a change to it does not restart their workers.
        if this.policy.read == Grant::Any || this.policy.write == Grant::Any {
            this.policy.own_files = own_files.clone();
        }
        Ok(this)
    }

    fn absent(settings: &LocalSettings) -> Self {
        let policy = Policy {
            network: Grant::Any,
            read: Grant::NONE,
            write: Grant::NONE,
            own_files: OwnFiles::default(),
            exec: Grant::NONE,
            log: settings.log_permissions,
            bypass: settings.bypass_permissions,
        };
        Self { policy, hidden_tools: Globs::default(), time_limit: settings.execute_timeout }
    }
}

fn read_fs(
    value: &Json,
    folder: &Path,
    home: Option<&Path>,
) -> Option<(Grant<PathBuf>, Grant<PathBuf>)> {
    let Some(mut lists) = value.as_object() else {
        return match value.bytes().as_ref() {
            b"false" => Some((Grant::NONE, Grant::NONE)),
            br#""read""# => Some((Grant::Any, Grant::NONE)),
            b"true" | br#""write""# => Some((Grant::Any, Grant::Any)),
            _ => None,
        };
    };
    let absolute = |path: &str| match Path::new(path).strip_prefix("~") {
        Ok(rest) => home.map(|home| home.join(rest)),
        Err(_) => Some(folder.join(path)),
    };
    let mut take =
        |key| lists.remove(key).map_or(Some(Grant::NONE), |list| Grant::read(&list, absolute));
    let grants = (take("read")?, take("write")?);
    lists.is_empty().then_some(grants)
}
