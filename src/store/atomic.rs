//! Replacing a file so that a reader sees all of the old one or all of the new.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::os::files::{self, Privacy};

/// Linux follows this many symlinks in a row.
const MAX_LINKS: usize = 40;

const TEMPORARY_PREFIX: &str = ".zeromcp-";
const TEMPORARY_SUFFIX: &str = ".tmp";

/// Writes the file that `path` leads to, making its folder if need be. A symlink stays one.
pub(crate) fn write_atomic(path: &Path, bytes: &[u8], privacy: Privacy) -> io::Result<()> {
    let path = follow_links(path)?;
    rename(write_beside(&path, bytes, privacy)?, &path)
}

/// Copies a program to `path`, where an older one may be running.
pub(crate) fn copy_program(program: &Path, path: &Path) -> io::Result<()> {
    let temporary = write_beside(path, &fs::read(program)?, Privacy::Usual)?;
    temporary.as_file().set_permissions(program.metadata()?.permissions())?;
    files::make_way_for_program(path);
    rename(temporary, path)
}

/// Unlike `persist`, the standard library can replace a file that is being read on Windows.
fn rename(mut temporary: NamedTempFile, path: &Path) -> io::Result<()> {
    fs::rename(&temporary, path)?;
    temporary.disable_cleanup(true);
    Ok(())
}

/// Writes a new file whole or not at all, and fails if there is one already.
pub(crate) fn create_atomic(path: &Path, bytes: &[u8], privacy: Privacy) -> io::Result<()> {
    write_beside(path, bytes, privacy)?.persist_noclobber(path)?;
    Ok(())
}

/// A glob for the names that files have while they are being written.
pub(crate) fn temporary_files() -> String {
    format!("{TEMPORARY_PREFIX}*{TEMPORARY_SUFFIX}")
}

/// Writes the temporary file that is to become `path`.
fn write_beside(path: &Path, bytes: &[u8], privacy: Privacy) -> io::Result<NamedTempFile> {
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    remove_abandoned_files(folder);
    let mut name = tempfile::Builder::new();
    name.prefix(TEMPORARY_PREFIX).suffix(TEMPORARY_SUFFIX);
    let mut temporary =
        name.make_in(folder, |new| files::create_replacement(new, path, privacy))?;
    // The lock tells other processes that the file is in use. Some file systems have no locks.
    let _ = temporary.as_file().lock();
    temporary.write_all(bytes)?;
    temporary.as_file().sync_all()?;
    Ok(temporary)
}

/// Deletes the file if it exists, and any copy that an interrupted write left beside it.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    if let Some(folder) = follow_links(path)?.parent() {
        remove_abandoned_files(folder);
    }
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

/// A process that is killed while it writes leaves its temporary file, which may hold a token.
fn remove_abandoned_files(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_ours =
            |name: &str| name.starts_with(TEMPORARY_PREFIX) && name.ends_with(TEMPORARY_SUFFIX);
        // A writer locks its file before the first byte, so an empty file may still be in use.
        if entry.file_name().to_str().is_some_and(is_ours)
            && entry.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
            && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok())
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Unlike `canonicalize`, this also follows a link whose target is yet to be made.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn mode(path: &Path) -> u32 {
        fs::metadata(path).unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn a_write_keeps_the_permissions_unless_the_file_is_private() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/file");
        write_atomic(&path, b"one", Privacy::Usual).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o664)).unwrap();
        write_atomic(&path, b"two", Privacy::Usual).unwrap();
        assert_eq!(mode(&path), 0o664);
        write_atomic(&path, b"three", Privacy::Owner).unwrap();
        assert_eq!(mode(&path), 0o600);
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    }

    #[test]
    fn a_write_and_a_removal_delete_abandoned_temporary_files_but_none_in_use() {
        let folder = tempfile::tempdir().unwrap();
        let [path, abandoned, in_use, foreign] =
            ["file", ".zeromcp-a.tmp", ".zeromcp-b.tmp", ".other.tmp"]
                .map(|it| folder.path().join(it));
        for file in [&abandoned, &in_use, &foreign] {
            fs::write(file, "token").unwrap();
        }
        let writer = File::open(&in_use).unwrap();
        writer.lock().unwrap();
        write_atomic(&path, b"text", Privacy::Owner).unwrap();
        assert!(!abandoned.exists() && in_use.exists());
        writer.unlock().unwrap();
        remove(&path).unwrap();
        assert!(!path.exists() && !in_use.exists() && foreign.exists());
    }

    #[test]
    fn a_write_goes_through_a_symlink_even_to_a_missing_file() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        symlink("dotfiles/real", &link).unwrap();
        write_atomic(&link, b"text", Privacy::Usual).unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(folder.path().join("dotfiles/real")).unwrap(), b"text");
    }
}
