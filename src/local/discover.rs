//! Which files in the configured folders count, and the names that their paths give them.

use std::collections::HashSet;
use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use path_clean::PathClean;
use walkdir::{DirEntry, WalkDir};

use super::problem::Problem;
use super::wire::{Cause, Role, ScriptError};
use crate::config::{Folder, Globs, LayerKind, LocalSettings, Runtime, TrustedFiles};
use crate::protocol::{Kind, Object};
use crate::registry::LocalItem;

pub(super) struct Found {
    pub(super) role: Role,
    layer: LayerKind,
    pub(super) runtime: Runtime,
    /// The configured folder.
    pub(super) root: PathBuf,
    pub(super) file: Arc<Path>,
    /// From the configured folder to the file.
    pub(super) relative: PathBuf,
    /// The `prefix` of the configured folder.
    pub(super) prefix: Option<String>,
    /// The prefixes, then the file's stem.
    pub(super) name: Vec<String>,
}

/// Tells one file from another. The same file may be in folders of two roles.
pub(super) type FileKey = (Arc<Path>, Role);

/// What a walk through the configured folders found.
#[derive(Default)]
pub(super) struct Discovery {
    /// In the order of the configuration, then of the names.
    pub(super) found: Vec<Found>,
    pub(super) problems: Vec<Problem>,
    /// The symbolic links in the folders, through which code may lie elsewhere.
    pub(super) links: Vec<PathBuf>,
    entered: HashSet<PathBuf>,
    /// The places that the walk could not enter.
    pub(super) unreadable: Vec<(Role, PathBuf)>,
}

/// Walks the folders, so it blocks.
pub(super) fn all(settings: &LocalSettings) -> Discovery {
    let mut discovery = Discovery::default();
    for (role, folder) in folders(settings) {
        // The default folder is the only one that may be missing.
        let is_absent = |it: &Path| it.symlink_metadata().is_err_and(|it| it.kind() == NotFound);
        if folder.path != settings.folder.join("tools") || !is_absent(&folder.path) {
            discovery.walk(role, folder, settings);
        }
    }
    discovery
}

/// The files in the folders that would be loaded as tools, hooks or prompts. It blocks.
pub(crate) fn code_files(settings: &LocalSettings) -> Vec<Arc<Path>> {
    all(settings).found.into_iter().filter(Found::is_module).map(|found| found.file).collect()
}

impl Discovery {
    /// Adds the trusted modules that are gone. Each may have been a guard, so it is loaded all the
    /// same, and fails.
    pub(super) fn add_missing(&mut self, trusted: &TrustedFiles, settings: &LocalSettings) {
        let present: HashSet<_> = self.found.iter().map(Found::key).collect();
        for (role, folder) in folders(settings) {
            let root = folder.path.clean();
            let inside = trusted.paths().filter_map(|path| path.strip_prefix(&root).ok());
            let seen = inside.filter(|it| !it.ancestors().any(is_left_out));
            let all = seen.map(|it| Found::new(role, &folder.path.join(it), folder, settings));
            let is_gone = |it: &Found| !present.contains(&it.key()) && !it.file.exists();
            self.found.extend(all.filter(|found| found.is_module() && is_gone(found)));
        }
    }

    fn walk(&mut self, role: Role, folder: &Folder, settings: &LocalSettings) {
        let walk = WalkDir::new(&folder.path).follow_links(true).sort_by_file_name();
        // A folder with a runtime of its own may lie inside another, as `tools/node` does in `tools`.
        let is_of_other_runtime = |path: &Path| {
            settings.tools.iter().any(|other| other.runtime != folder.runtime && other.path == path)
        };
        let is_seen = |it: &DirEntry| {
            !(is_left_out(it.path()) || is_of_other_programs(it) || is_of_other_runtime(it.path()))
        };
        for entry in walk.into_iter().filter_entry(|it| it.depth() == 0 || is_seen(it)) {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    self.note_error(&error, role, folder, settings);
                    continue;
                }
            };
            let path = entry.path();
            if entry.path_is_symlink() {
                self.links.push(path.to_owned());
            }
            if entry.file_type().is_dir() {
                self.entered.insert(path.to_owned());
            } else if entry.depth() > 0 && entry.file_type().is_file() {
                let found = Found::new(role, path, folder, settings);
                self.found.extend(Some(found).filter(Found::counts));
            }
        }
    }

    fn note_error(
        &mut self,
        error: &walkdir::Error,
        role: Role,
        folder: &Folder,
        settings: &LocalSettings,
    ) {
        let path = error.path().unwrap_or(&folder.path);
        let is_inside = path != folder.path;
        // An editor's lock file is often a link to nowhere.
        if is_inside && is_left_out(path) {
            return;
        }
        if path.is_symlink() {
            self.links.push(path.to_owned());
        }
        if is_inside && is_module(path, folder.runtime) && !self.entered.contains(path) {
            // It may be a guard. Loading it will fail, and that is reported.
            return self.found.push(Found::new(role, path, folder, settings));
        }
        let why = error.io_error().map_or("it links to itself".into(), ToString::to_string);
        let error = ScriptError::new(Cause::Unreadable, format_args!("cannot be read: {why}"));
        self.problems.push(Problem::new(path, &settings.folder, error));
        self.unreadable.push((role, path.to_owned()));
    }

    /// Whether an error kept the walk from the place of `file`.
    pub(super) fn failed_to_reach(&self, file: &Path) -> bool {
        self.unreadable.iter().any(|(_, it)| file.starts_with(it))
            && !self.found.iter().any(|found| *found.file == *file)
    }

    /// Whether the walk either found `file`, or read its folder and so saw that it is deleted.
    pub(super) fn is_conclusive_about(&self, file: &Path) -> bool {
        file.parent().is_some_and(|it| self.entered.contains(it)) && !self.failed_to_reach(file)
    }
}

pub(super) fn folders(settings: &LocalSettings) -> impl Iterator<Item = (Role, &Folder)> {
    let LocalSettings { tools, hooks, prompts, resources, .. } = settings;
    [(Role::Tool, tools), (Role::Hook, hooks), (Role::Prompt, prompts), (Role::Resource, resources)]
        .into_iter()
        .flat_map(|(role, folders)| folders.iter().map(move |folder| (role, folder)))
}

fn is_module(file: &Path, runtime: Runtime) -> bool {
    let extensions: &[&str] = match runtime {
        Runtime::Embedded => &["js", "mjs", "ts", "mts"],
        Runtime::Node => &["js", "mjs", "cjs", "ts", "mts"],
        Runtime::Python => &["py"],
    };
    file.extension().is_some_and(|it| extensions.iter().any(|known| it == *known))
}

pub(super) fn is_left_out(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_for_developers = [".d.ts", ".d.mts"].iter().any(|ending| name.ends_with(ending))
        || (name.contains(".test.") && is_module(path, Runtime::Embedded));
    name.starts_with('_') || is_hidden_name(&name) || is_for_developers
}

/// Such files and folders belong to other programs, and there may be any number of them.
pub(crate) fn is_hidden_name(name: &str) -> bool {
    name.starts_with('.') || name == "node_modules"
}

/// A Python environment counts too, whatever its name.
pub(super) fn is_of_other_programs(entry: &DirEntry) -> bool {
    is_hidden_name(&entry.file_name().to_string_lossy())
        || (entry.file_type().is_dir() && entry.path().join("pyvenv.cfg").exists())
}

/// Whether no configured folder leads to `file` without passing a hidden name.
pub(super) fn is_hidden(file: &Path, settings: &LocalSettings) -> bool {
    let file = file.clean();
    let mut ways = settings.folders().filter_map(|it| file.strip_prefix(it.path.clean()).ok());
    ways.all(|way| way.iter().any(|name| is_hidden_name(&name.to_string_lossy())))
}

impl Found {
    pub(super) fn new(role: Role, file: &Path, folder: &Folder, settings: &LocalSettings) -> Self {
        let relative = file.strip_prefix(&folder.path).unwrap_or(file).to_owned();
        let mut name: Vec<_> = relative
            .with_extension("")
            .iter()
            .map(|it| it.to_string_lossy().into_owned())
            .collect();
        if let [first, _, ..] = &mut name[..]
            && let Some(prefix) = settings.namespacing.get(first).filter(|_| role == Role::Tool)
        {
            first.clone_from(prefix);
        }
        let name = folder.prefix.iter().cloned().chain(name).filter(|it| !it.is_empty()).collect();
        Self {
            role,
            layer: settings.layer,
            runtime: folder.runtime,
            root: folder.path.clone(),
            file: file.into(),
            relative,
            prefix: folder.prefix.clone(),
            name,
        }
    }

    pub(super) fn is_module(&self) -> bool {
        is_module(&self.file, self.runtime)
    }

    pub(super) fn is_markdown_prompt(&self) -> bool {
        self.role == Role::Prompt && self.file.extension().is_some_and(|it| it == "md")
    }

    fn counts(&self) -> bool {
        self.role == Role::Resource || self.is_module() || self.is_markdown_prompt()
    }

    pub(super) fn key(&self) -> FileKey {
        (Arc::clone(&self.file), self.role)
    }

    /// The file as an item that has no code to run.
    pub(super) fn item(&self, kind: Kind, definition: Object) -> LocalItem {
        LocalItem {
            kind,
            layer: self.layer,
            file: Arc::clone(&self.file),
            path: self.name.clone(),
            definition,
            defaults: Object::new(),
            executes: false,
            runtime: self.is_module().then_some(self.runtime),
            mentions_next: false,
            takes_arguments: false,
            refusal: None,
            permissions: None,
            hidden_tools: Globs::default(),
        }
    }
}
