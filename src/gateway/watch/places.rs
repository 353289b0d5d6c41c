//! Where to listen for edits, and which of the events there matter.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use notify::event::ModifyKind;
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher, WatcherKind};
use walkdir::{DirEntry, WalkDir};

use crate::local::{is_hidden_name, real, route};
use crate::os::{self, System};

/// All of a user's programs share a few thousand watches.
pub(super) const MAX_WATCHES: usize = 1024;

#[derive(Default)]
pub(super) struct Places {
    pub(super) watches: IndexMap<PathBuf, RecursiveMode>,
    /// Whether some were left out, to keep within [`MAX_WATCHES`].
    pub(super) is_cut_short: bool,
    pub(super) filter: Filter,
}

#[derive(Default)]
pub(super) struct Filter {
    /// The files, and every folder and link on the way to them.
    entries: PathSet,
    /// The folders in which everything matters but for hidden names.
    folders: PathSet,
    /// Reading a named pipe has its other end write to it, which is no edit.
    pipes: PathSet,
}

impl Filter {
    pub(super) fn matters(&self, kind: EventKind, path: &Path) -> bool {
        let is_write = matches!(kind, EventKind::Modify(it) if !matches!(it, ModifyKind::Name(_)));
        if is_write && self.pipes.contains(path) {
            return false;
        }
        let mut visible = path.ancestors().take_while(|it| !is_hidden(it));
        self.entries.contains(path)
            || visible.any(|it| it.parent().is_some_and(|folder| self.folders.contains(folder)))
    }
}

/// An event spells a name as the disk does, which may not be as the configuration does.
#[derive(Default)]
struct PathSet(HashSet<PathBuf>);

impl PathSet {
    fn extend(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        self.0.extend(paths.into_iter().map(|path| System::CURRENT.fold_path(&path)));
    }

    fn contains(&self, path: &Path) -> bool {
        self.0.contains(&System::CURRENT.fold_path(path))
    }
}

/// Each method looks at the disk, so it blocks.
impl Places {
    /// Covers whatever may change what is found at `path`, which need not exist yet.
    pub(super) fn add_path(&mut self, path: &Path) {
        let (route, target) = (route(path), real(path));
        // Editors save by renaming and releases swap links, which only the folder around them sees.
        for entry in route.iter().filter(|it| it.is_symlink()).chain(&target) {
            if let Some(folder) = entry.ancestors().skip(1).find(|it| it.is_dir()) {
                self.watch(folder, RecursiveMode::NonRecursive);
            }
        }
        match path.metadata() {
            // Its folder sees nothing of a write through a hard link, or from outside a container.
            Ok(it) if it.is_file() => self.watch(path, RecursiveMode::NonRecursive),
            Ok(it) if !it.is_dir() => self.filter.pipes.extend(target),
            _ => {}
        }
        self.filter.entries.extend(route.into_iter().chain([path.to_owned()]));
    }

    pub(super) fn add_folder(&mut self, folder: &Path) {
        self.add_path(folder);
        self.filter.folders.extend([folder.to_owned()]);
        let walk = WalkDir::new(folder).follow_links(true).into_iter();
        for entry in walk.filter_entry(|it| it.depth() == 0 || !is_hidden(it.path())) {
            match entry {
                _ if self.is_cut_short => return,
                Ok(entry) => self.add_entry(&entry),
                Err(error) => {
                    let link = error.path().filter(|it| it.is_symlink() && !is_hidden(it));
                    if let Some(link) = link {
                        self.add_path(link);
                    }
                }
            }
        }
    }

    fn add_entry(&mut self, entry: &DirEntry) {
        let (path, is_link) = (entry.path(), entry.path_is_symlink());
        if is_link {
            self.add_path(path);
        }
        if !entry.file_type().is_dir() {
            if os::files::has_another_path(path) {
                self.watch(path, RecursiveMode::NonRecursive);
            }
        } else if RecommendedWatcher::kind() == WatcherKind::Inotify {
            // Its recursive mode would spend a watch on each hidden folder too.
            self.watch(path, RecursiveMode::NonRecursive);
        } else if is_link || entry.depth() == 0 {
            self.filter.folders.extend(real(path));
            self.watch(path, RecursiveMode::Recursive);
        }
    }

    fn watch(&mut self, path: &Path, mode: RecursiveMode) {
        if self.watches.len() < MAX_WATCHES || self.watches.contains_key(path) {
            let known = self.watches.entry(path.to_owned()).or_insert(mode);
            if mode == RecursiveMode::Recursive {
                *known = mode;
            }
        } else {
            self.is_cut_short = true;
        }
    }
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| is_hidden_name(&name.to_string_lossy()))
}
