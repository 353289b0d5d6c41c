//! Files that zeromcp keeps or edits: atomic writes, locks and format versions.

mod atomic;
mod document;
mod lock;

pub(crate) use atomic::{copy_program, create_atomic, remove, temporary_files, write_atomic};
pub(crate) use document::{Document, load, save};
pub(crate) use lock::{Lock, lock, lock_folder};

pub(crate) use crate::os::files::Privacy;
