//! File operations with Node's meanings, on paths that are already permitted.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::json;

use crate::local::worker::convert::Data;
use crate::os::files;

/// `None` for a flag that does not write. `mode` is for a new file.
pub(super) fn opener(flag: &str, mode: u32) -> Option<OpenOptions> {
    let mut options = OpenOptions::new();
    match flag {
        "w" | "w+" => options.write(true).create(true).truncate(true),
        "a" | "a+" => options.append(true).create(true),
        "wx" | "wx+" | "ax" | "ax+" => options.write(true).create_new(true),
        "r+" => options.write(true),
        _ => return None,
    };
    files::with_mode(&mut options, mode);
    Some(options)
}

/// Unlike `fs::copy`, this truncates `to` last, because it may be `from` under another name.
pub(super) fn copy(from: &Path, to: &Path, is_exclusive: bool) -> io::Result<()> {
    let mut from = File::open(from)?;
    let metadata = from.metadata()?;
    if metadata.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    let mut options = OpenOptions::new();
    let mut to =
        options.write(true).create(true).truncate(false).create_new(is_exclusive).open(to)?;
    to.set_permissions(metadata.permissions())?;
    let length = io::copy(&mut from, &mut to)?;
    to.set_len(length)
}

fn kind(file_type: fs::FileType) -> &'static str {
    match file_type {
        it if it.is_file() => "file",
        it if it.is_dir() => "directory",
        it if it.is_symlink() => "link",
        _ => "other",
    }
}

pub(super) fn stats(metadata: &Metadata) -> Data<serde_json::Value> {
    let milliseconds = |time: io::Result<SystemTime>| {
        let since = time.ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        since.unwrap_or_default().as_secs_f64() * 1000.0
    };
    Data(json!({
        "mode": files::mode(metadata),
        "kind": kind(metadata.file_type()),
        "size": metadata.len(),
        "mtimeMs": milliseconds(metadata.modified()),
        "atimeMs": milliseconds(metadata.accessed()),
        "birthtimeMs": milliseconds(metadata.created()),
    }))
}

/// Each name with its kind, sorted.
pub(super) fn entries(folder: &Path) -> io::Result<Vec<(String, &'static str)>> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let entry = entry?;
        Ok((entry.file_name().to_string_lossy().into_owned(), kind(entry.file_type()?)))
    };
    let mut entries = fs::read_dir(folder)?.map(describe).collect::<io::Result<Vec<_>>>()?;
    entries.sort_unstable();
    Ok(entries)
}
