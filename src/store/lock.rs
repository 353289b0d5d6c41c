//! A lock on a file, which keeps other zeromcp processes from changing it.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;

use crate::os::files;

/// Held until it is dropped, or the process ends.
#[must_use]
pub(crate) struct Lock {
    _file: File,
}

/// Blocks the thread until no one else holds the lock for `path`.
///
/// The lock is on `<path>.lock`, since an atomic write replaces the file itself.
pub(crate) fn lock(path: &Path) -> io::Result<Lock> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let file = File::create(path.with_added_extension("lock"))?;
    file.lock()?;
    Ok(Lock { _file: file })
}

/// Locks a folder, and writes nothing into it. `on_wait` is called if someone else holds the lock.
pub(crate) fn lock_folder(folder: &Path, on_wait: impl FnOnce()) -> io::Result<Lock> {
    let file = files::open_to_lock(folder)?;
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::Error(error)) => return Err(error),
        Err(TryLockError::WouldBlock) => {
            on_wait();
            file.lock()?;
        }
    }
    Ok(Lock { _file: file })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_keeps_others_out_until_it_is_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let held = lock(&folder.path().join("new/token.json")).unwrap();
        let other = File::open(folder.path().join("new/token.json.lock")).unwrap();
        assert!(other.try_lock().is_err());
        drop(held);
        other.lock().unwrap();
    }
}
