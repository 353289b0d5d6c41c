//! The Rust half of `fs.js`. It blocks, which holds up this worker alone.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rquickjs::{Ctx, Error, Exception, IntoJs, Result, Value};
use serde::Deserialize;

use super::disk;
use super::native::Native;
use crate::local::paths;
use crate::local::permissions::Action;
use crate::local::worker::convert::{Binary, Data};
use crate::local::worker::sandbox::Sandbox;
use crate::os::files;

/// The `FileOperation` of `js/native.d.ts`.
#[derive(Deserialize)]
#[serde(tag = "call", rename_all = "lowercase")]
enum Operation {
    Read,
    Write { flag: String, mode: u32 },
    Stat,
    Lstat,
    Scandir,
    Realpath,
    Mkdir { recursive: bool, mode: u32 },
    Rmdir { recursive: bool },
    Unlink,
    Rename { to: PathBuf },
    Copyfile { to: PathBuf, exclusive: bool },
}

pub(super) fn define<'js>(native: &Native<'js>, sandbox: &Rc<Sandbox>) -> Result<()> {
    let sandbox = Rc::clone(sandbox);
    native.add("perform", move |ctx: Ctx<'js>, path: String, Data(operation), data| {
        Files { ctx, sandbox: &sandbox, named: Path::new(&path) }.perform(operation, data)
    })
}

struct Files<'a, 'js> {
    ctx: Ctx<'js>,
    sandbox: &'a Sandbox,
    /// The path as the script gave it.
    named: &'a Path,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Inspect,
    Read,
    Write,
    /// This and `Replace` act on the last part of the path itself, even if that is a link.
    InspectEntry,
    Replace,
}

impl<'js> Files<'_, 'js> {
    fn perform(&self, operation: Operation, data: Option<Binary>) -> Result<Value<'js>> {
        let path = |access| self.permit(self.named, access);
        match operation {
            Operation::Read => self.read(&path(Access::Read)?),
            Operation::Write { flag, mode } => {
                let Some(options) = disk::opener(&flag, mode) else {
                    let why = format!("The flag {flag:?} is not supported: use w, wx, a, ax or r+");
                    return Err(Exception::throw_type(&self.ctx, &why));
                };
                let data = data.map(|data| data.0).unwrap_or_default();
                let file = options.open(path(Access::Write)?);
                self.give(file.and_then(|mut file| file.write_all(&data)))
            }
            Operation::Stat => {
                self.give(path(Access::Inspect)?.metadata().map(|it| disk::stats(&it)))
            }
            Operation::Lstat => {
                self.give(path(Access::InspectEntry)?.symlink_metadata().map(|it| disk::stats(&it)))
            }
            Operation::Scandir => self.give(disk::entries(&path(Access::Read)?).map(Data)),
            Operation::Realpath => self.give(dunce::canonicalize(path(Access::Inspect)?).map(Data)),
            Operation::Mkdir { recursive, mode } => self
                .give(files::folder_maker(mode).recursive(recursive).create(path(Access::Write)?)),
            Operation::Rmdir { recursive } => {
                let remove = if recursive { fs::remove_dir_all } else { fs::remove_dir };
                self.give(remove(path(Access::Replace)?))
            }
            Operation::Unlink => self.give(fs::remove_file(path(Access::Replace)?)),
            Operation::Rename { to } => {
                let from = path(Access::Replace)?;
                self.give(fs::rename(from, self.permit(&to, Access::Replace)?))
            }
            Operation::Copyfile { to, exclusive } => {
                let from = path(Access::Read)?;
                self.give(disk::copy(&from, &self.permit(&to, Access::Write)?, exclusive))
            }
        }
    }

    /// Resolves `named` and checks the permission for it. Callers use only the path that was checked.
    fn permit(&self, named: &Path, access: Access) -> Result<PathBuf> {
        // An empty path joined to the folder would name the folder itself.
        if named.as_os_str().is_empty() {
            return Err(self.error("ENOENT", "no such file or directory"));
        }
        let path = self.sandbox.module.folder.join(named);
        let real = match (access, path.parent().zip(path.file_name())) {
            (Access::InspectEntry | Access::Replace, Some((folder, name))) => {
                paths::real(folder).map(|folder| folder.join(name))
            }
            _ => paths::real(&path),
        };
        let real = real.ok_or_else(|| self.error("ELOOP", "too many symbolic links"))?;
        let text = named.to_string_lossy();
        let last = text.rsplit(std::path::is_separator).find(|part| !part.is_empty());
        let ends_in_dots = matches!(last, Some("." | ".."));
        let action = match access {
            Access::Inspect | Access::InspectEntry => Action::Inspect(&real),
            Access::Read => Action::Read(&real),
            Access::Replace if !ends_in_dots => Action::Replace(&real),
            Access::Write | Access::Replace => Action::Write(&real),
        };
        self.sandbox.permit(action).map_err(|why| self.throw("EACCES", &why))?;
        if access == Access::Replace && ends_in_dots {
            return Err(self.error("EINVAL", "invalid argument"));
        }
        // `/proc` holds the environments of processes, and special files include the protocol's pipes.
        let is_special = real.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir());
        if real.starts_with("/proc")
            || (is_special && matches!(access, Access::Inspect | Access::Read | Access::Write))
        {
            return Err(self.error("EACCES", "access denied, as only ordinary files can be used"));
        }
        Ok(real)
    }

    fn read(&self, path: &Path) -> Result<Value<'js>> {
        let size = path.metadata().map_or(0, |it| it.len().try_into().unwrap_or(usize::MAX));
        let _held = self.sandbox.tasks.charge(&self.ctx, size)?;
        self.give(fs::read(path).map(|bytes| Binary(bytes.into())))
    }

    fn give(&self, outcome: io::Result<impl IntoJs<'js>>) -> Result<Value<'js>> {
        let error = match outcome {
            Ok(value) => return value.into_js(&self.ctx),
            Err(error) => error,
        };
        Err(match error.kind() {
            ErrorKind::NotFound => self.error("ENOENT", "no such file or directory"),
            ErrorKind::AlreadyExists => self.error("EEXIST", "file already exists"),
            ErrorKind::PermissionDenied => self.error("EACCES", "permission denied"),
            ErrorKind::NotADirectory => self.error("ENOTDIR", "not a directory"),
            ErrorKind::IsADirectory => self.error("EISDIR", "illegal operation on a directory"),
            ErrorKind::DirectoryNotEmpty => self.error("ENOTEMPTY", "directory not empty"),
            _ => self.error("EIO", &error.to_string()),
        })
    }

    fn error(&self, code: &str, why: &str) -> Error {
        self.throw(code, &format!("{code}: {why}, '{}'", self.named.display()))
    }

    fn throw(&self, code: &str, message: &str) -> Error {
        let error = Exception::from_message(self.ctx.clone(), message).and_then(|error| {
            error.set("code", code)?;
            error.set("path", self.named.to_str())?;
            Ok(error)
        });
        error.map_or_else(|failure| failure, Exception::throw)
    }
}
