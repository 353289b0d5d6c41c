//! Loads the files of one layer of the configuration: the user's, or a project's.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::discover::{self, Discovery, FileKey, Found};
use super::evaluate::{Evaluation, Evaluations};
use super::file::{File, State};
use super::guards::Guards;
use super::hook::Hook;
use super::paths;
use super::permissions::OwnFiles;
use super::problem::Problem;
use super::process::Workers;
use super::reader::Reader;
use super::wire::{Cause, Role};
use crate::config::LocalSettings;
use crate::os::Environment;
use crate::registry::LocalItem;

pub(super) struct LayerFiles {
    pub(super) settings: LocalSettings,
    pub(super) items: Vec<Arc<LocalItem>>,
    /// In the order in which they run.
    pub(super) hooks: Vec<Arc<Hook>>,
    pub(super) problems: Vec<Problem>,
    pub(super) has_unreadable_file: bool,
    /// The evaluations that had not ended when the files were read.
    pub(super) loading: Vec<Arc<Evaluation>>,
    pub(super) hidden_imports: Vec<PathBuf>,
    files: HashMap<FileKey, File>,
    evaluations: Evaluations,
    guards: Guards,
}

impl LayerFiles {
    pub(super) fn file(&self, item: &LocalItem) -> Option<&File> {
        self.files.get(&(Arc::clone(&item.file), item.kind.into()))
    }
}

/// A layer whose files have been found. They are read once every layer's links are known, since no
/// file may write to what those lead to. Both steps block.
pub(super) struct Walk {
    settings: LocalSettings,
    discovery: Discovery,
    out_of_reach: Vec<Found>,
    evaluations: Evaluations,
    /// The evaluations that have yet to be started.
    pub(super) fresh: Vec<Arc<Evaluation>>,
}

impl Walk {
    pub(super) fn take(
        settings: &LocalSettings,
        previous: Option<&LayerFiles>,
        retries_failures: bool,
        environment: &Environment,
    ) -> Self {
        let (mut discovery, mut out_of_reach) = (discover::all(settings), Vec::new());
        if let Some(trusted) = &settings.trusted {
            discovery.add_missing(trusted, settings);
        } else {
            let guards = previous.map(|it| it.guards.clone()).unwrap_or_default();
            out_of_reach = guards.out_of_reach(&discovery, settings, environment);
        }
        let (earlier, mut fresh) = (previous.map(|it| &it.evaluations), Vec::new());
        let evaluations =
            Evaluations::plan(&discovery.found, settings, earlier, retries_failures, &mut fresh);
        Self { settings: settings.clone(), discovery, out_of_reach, evaluations, fresh }
    }

    pub(super) fn links(&self) -> &[PathBuf] {
        &self.discovery.links
    }

    pub(super) fn read(
        self,
        previous: Option<&LayerFiles>,
        own_files: &OwnFiles,
        workers: &Workers,
    ) -> LayerFiles {
        let Self { settings, discovery, out_of_reach, evaluations, .. } = self;
        // This is noted first, so that an evaluation which ends meanwhile is not overlooked.
        let all = discovery.found.iter().filter_map(|found| evaluations.get(found));
        let loading: Vec<_> = all.filter(|it| it.reading().is_none()).cloned().collect();

        let reader = Reader { settings: &settings, own_files, workers };
        let earlier_hooks = previous.map_or(&[][..], |previous| &previous.hooks);
        let mut hooks = lost_hooks(&discovery, earlier_hooks, &settings);
        let (mut files, mut problems) = (Vec::new(), discovery.problems);
        let mut has_unreadable_file = !hooks.is_empty();
        for found in &discovery.found {
            let problem = match evaluations.get(found) {
                // Two of the configured folders may hold the same hook.
                _ if hooks.iter().any(|hook| hook.is_of(found)) => None,
                Some(evaluation) if found.role == Role::Hook => {
                    let last = earlier_hooks.iter().find(|hook| hook.is_of(found));
                    let (hook, problem) = reader.read_hook(found, evaluation, last);
                    hooks.push(hook);
                    problem
                }
                evaluation => {
                    let last = previous.and_then(|previous| previous.files.get(&found.key()));
                    let (file, problem) = reader.read(found, evaluation, last);
                    files.extend(file.map(|file| (found.key(), file)));
                    problem
                }
            };
            has_unreadable_file |= problem.as_ref().map(Problem::cause) == Some(Cause::Unreadable);
            problems.extend(problem);
        }
        files.extend(out_of_reach.iter().filter_map(|it| Some((it.key(), lost(it, &settings)?))));
        // The first file of a name replaces the remote tool, so `a.js` as a helper yields to `a.ts`.
        files.sort_by_key(|(_, file)| file.is_helper());

        let guards = files.iter().filter(|(_, file)| file.may_be_a_guard());
        let guards = Guards::new(&settings, guards.map(|(_, file)| &*file.item.file));
        if loading.is_empty() {
            guards.save(&workers.services.environment);
        }
        let mut hidden_imports = evaluations.inputs();
        hidden_imports.retain(|file| settings.watch && discover::is_hidden(file, &settings));
        LayerFiles {
            items: files.iter().map(|(_, file)| Arc::clone(&file.item)).collect(),
            files: files.into_iter().collect(),
            hooks,
            settings,
            problems,
            has_unreadable_file,
            loading,
            hidden_imports,
            evaluations,
            guards,
        }
    }
}

/// The placeholder for a tool file whose folder is gone or cannot be read.
fn lost(found: &Found, settings: &LocalSettings) -> Option<File> {
    let why = format!(
        "the folder of {} is gone or cannot be read.\nRestore the folder. To do without the file, \
         leave the folder there without it.",
        paths::shown(&found.file, &settings.folder)
    );
    File::placeholder(found, State::Failed, &why)
}

/// Stands in for the hooks in each folder that cannot be read. If none is known to have been there,
/// one stands for them all.
fn lost_hooks(
    discovery: &Discovery,
    earlier: &[Arc<Hook>],
    settings: &LocalSettings,
) -> Vec<Arc<Hook>> {
    let mut lost = Vec::new();
    for (_, folder) in discovery.unreadable.iter().filter(|(role, _)| *role == Role::Hook) {
        let why = format!(
            "{} is gone or cannot be read.\nRestore the folder, or take it out of \"hooks\".",
            paths::shown(folder, &settings.folder)
        );
        let known: Vec<_> = earlier.iter().filter(|hook| hook.file.starts_with(folder)).collect();
        if known.is_empty() {
            lost.push(Hook::broken(folder, why.clone(), None, settings).into());
        }
        lost.extend(
            known.iter().map(|it| Hook::broken(&it.file, why.clone(), Some(it), settings).into()),
        );
    }
    lost
}
