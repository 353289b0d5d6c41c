//! Files' modes, owners and inodes.

use std::fs::{DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

use crate::os::files::Privacy;

pub(in crate::os) fn create_private(path: &Path) -> io::Result<File> {
    create(path, 0o600)
}

/// Creates a file at `path` that is fit to take the place of `old`, which need not exist.
pub(crate) fn create_replacement(path: &Path, old: &Path, privacy: Privacy) -> io::Result<File> {
    let Ok(old) = old.metadata() else {
        return create(path, if privacy == Privacy::Usual { 0o666 } else { 0o600 });
    };
    let file = create_private(path)?;
    // Under `sudo` the file would otherwise become root's. Only root may give a file away.
    let _ = fchown(&file, Some(old.uid()), None);
    // The old group's permissions must not pass to another group.
    let has_old_group = fchown(&file, None, Some(old.gid())).is_ok();
    if privacy == Privacy::Usual {
        let mode = if has_old_group { old.mode() } else { old.mode() & !0o070 };
        file.set_permissions(Permissions::from_mode(mode))?;
    }
    Ok(file)
}

fn create(path: &Path, mode: u32) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(mode).open(path)
}

pub(crate) fn open_to_lock(folder: &Path) -> io::Result<File> {
    File::open(folder)
}

/// A program can be replaced while it runs, so nothing has to be moved.
pub(crate) fn make_way_for_program(_: &Path) {}

/// Whether the file's own permissions let every user read it.
pub(crate) fn is_readable_by_all(file: &Path) -> bool {
    mode_of(file).is_some_and(|mode| mode & 0o004 != 0)
}

/// Whether the file's own permissions let anyone but its owner read it.
pub(crate) fn is_readable_by_others(file: &Path) -> bool {
    mode_of(file).is_some_and(|mode| mode & 0o044 != 0)
}

/// Whether a copy of `file` at `copy` could reach users who cannot read `file` itself. A closed
/// folder protects what is in it, as `~/Library` does on macOS.
pub(crate) fn is_more_private_than(file: &Path, copy: &Path) -> bool {
    let [file, copy] = [file, copy].map(|it| it.canonicalize().unwrap_or_else(|_| it.into()));
    let mut own_folders = file.ancestors().skip(1).filter(|folder| !copy.starts_with(folder));
    mode_of(&file).is_some_and(|mode| mode & 0o004 == 0)
        || own_folders.any(|folder| mode_of(folder).is_some_and(|mode| mode & 0o001 == 0))
}

fn mode_of(path: &Path) -> Option<u32> {
    path.metadata().ok().as_ref().map(mode)
}

pub(crate) fn mode(metadata: &Metadata) -> u32 {
    metadata.mode()
}

/// Has `options` give a new file this mode.
pub(crate) fn with_mode(options: &mut OpenOptions, mode: u32) -> &mut OpenOptions {
    options.mode(mode)
}

pub(crate) fn folder_maker(mode: u32) -> DirBuilder {
    let mut maker = DirBuilder::new();
    maker.mode(mode);
    maker
}

/// The device and inode, which are the same through a hard link or a second mount.
pub(crate) fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|it| (it.dev(), it.ino()))
}

/// Whether the file is a hard link or is mounted by itself, so that it can be written under a path
/// outside its folder.
pub(crate) fn has_another_path(file: &Path) -> bool {
    let device = |path: &Path| path.metadata().ok().map(|it| it.dev());
    file.metadata().is_ok_and(|it| {
        it.is_file() && (it.nlink() > 1 || Some(it.dev()) != file.parent().and_then(device))
    })
}
