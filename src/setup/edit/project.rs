//! Keeping a project's trust through zeromcp's own edits.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::config::{ConfigLoader, FILE_NAME, TrustRecord};
use crate::store::{self, Lock};

/// A trusted project whose layer is being edited.
pub(crate) struct TrustedProject {
    pub(super) file: PathBuf,
    pub(super) record: TrustRecord,
    path: PathBuf,
    /// A running `serve` waits for this before it reads the edit.
    _lock: Option<Lock>,
}

impl TrustedProject {
    /// `None` where edits go to the user's file, or to one that runs alone.
    pub(crate) fn open(loader: &ConfigLoader) -> Result<Option<Self>> {
        let Some(folder) = loader.project_to_edit() else { return Ok(None) };
        let (file, path) =
            (folder.join(FILE_NAME), TrustRecord::path(folder, loader.environment())?);
        if !(file.is_file() && path.exists()) {
            return Ok(None);
        }
        let lock = store::lock(&path).ok();
        Ok(store::load(&path)?.map(|record| Self { file, record, path, _lock: lock }))
    }

    /// Trusts the files that zeromcp has just written whole.
    pub(crate) fn add_files<'a>(
        mut self,
        files: impl Iterator<Item = (PathBuf, &'a str)>,
    ) -> Result<()> {
        files.for_each(|(file, text)| self.record.files.insert(&file, text.as_bytes()));
        self.save()
    }

    pub(super) fn save(self) -> Result<()> {
        store::save(&self.path, &self.record).context("the edit is made, but is not trusted")
    }
}
