//! Files' access lists and indexes.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;

use winapi_util::file::{Information, information};
use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_BACKUP_SEMANTICS;

use super::security::{AccessList, EVERYONE, Sid};
use crate::os::files::Privacy;

/// Everyone, Interactive, Authenticated Users and Users.
const ALL_USERS: [&str; 4] = [EVERYONE, "S-1-5-4", "S-1-5-11", "S-1-5-32-545"];
/// Owner Rights, System and Administrators. Like root, the last two can read any file anyway.
const OWNERS: [&str; 3] = ["S-1-3-4", "S-1-5-18", "S-1-5-32-544"];

pub(in crate::os) fn create_private(path: &Path) -> io::Result<File> {
    AccessList::owner_only()?.create_file(path)
}

/// Creates a file at `path` that is fit to take the place of `old`, which need not exist.
pub(crate) fn create_replacement(path: &Path, old: &Path, privacy: Privacy) -> io::Result<File> {
    match privacy {
        Privacy::Owner => create_private(path),
        Privacy::Usual if old.exists() => AccessList::of(old)?.create_file(path),
        Privacy::Usual => File::create_new(path),
    }
}

/// A folder cannot be locked, so a file among the user's temporary ones stands for it.
pub(crate) fn open_to_lock(folder: &Path) -> io::Result<File> {
    let (volume, index) = identity(folder).ok_or(io::ErrorKind::NotFound)?;
    File::create(std::env::temp_dir().join(format!("zeromcp-{volume:x}-{index:x}.lock")))
}

/// A program that is running cannot be replaced, but it can be renamed. It cannot be deleted
/// either, so those that were moved earlier are tried again each time.
pub(crate) fn make_way_for_program(path: &Path) {
    let _ = fs::rename(path, path.with_added_extension(format!("{}.old", std::process::id())));
    let files = path.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten();
    for file in files.flatten().map(|entry| entry.path()) {
        if file.extension().is_some_and(|extension| extension == "old") {
            let _ = fs::remove_file(file);
        }
    }
}

/// Whether the file's access list lets every user read it.
pub(crate) fn is_readable_by_all(file: &Path) -> bool {
    readers(file).iter().any(|Sid(reader)| ALL_USERS.contains(&&**reader))
}

/// Whether the file's access list lets anyone but this user read it.
pub(crate) fn is_readable_by_others(file: &Path) -> bool {
    let user = Sid::of_process(std::process::id()).ok();
    readers(file).iter().any(|it| Some(it) != user.as_ref() && !OWNERS.contains(&&*it.0))
}

/// Whether a copy of `file` could reach users who cannot read `file` itself. A closed folder
/// protects nothing here, since it passes its list on to what is in it.
pub(crate) fn is_more_private_than(file: &Path, _copy: &Path) -> bool {
    file.exists() && !is_readable_by_all(file)
}

fn readers(file: &Path) -> Vec<Sid> {
    AccessList::of(file).and_then(|list| list.readers()).unwrap_or_default()
}

/// The mode that Node makes up for a file.
pub(crate) fn mode(metadata: &Metadata) -> u32 {
    let kind = match metadata.file_type() {
        it if it.is_symlink() => 0o120_000,
        it if it.is_dir() => 0o040_000,
        _ => 0o100_000,
    };
    kind | if metadata.permissions().readonly() { 0o444 } else { 0o666 }
}

/// There are no modes to give.
pub(crate) fn with_mode(options: &mut OpenOptions, _mode: u32) -> &mut OpenOptions {
    options
}

pub(crate) fn folder_maker(_mode: u32) -> DirBuilder {
    DirBuilder::new()
}

/// The volume and the file's index, which are the same through a hard link or a second drive letter.
pub(crate) fn identity(path: &Path) -> Option<(u64, u64)> {
    // Some network disks give every file the index 0.
    describe(path).map(|it| (it.volume_serial_number(), it.file_index())).filter(|it| it.1 != 0)
}

/// Whether the file is a hard link, so that it can be written under a path outside its folder.
pub(crate) fn has_another_path(file: &Path) -> bool {
    describe(file).is_some_and(|it| it.number_of_links() > 1)
}

fn describe(path: &Path) -> Option<Information> {
    // With this flag a folder opens too, and asking for no access gets in no other program's way.
    let file =
        OpenOptions::new().access_mode(0).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path);
    information(file.ok()?).ok()
}
