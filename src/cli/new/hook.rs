//! `zeromcp new --hook`.

use super::folder::NewFolder;
use super::template::Language;
use super::{path, write};
use crate::cli::output::{self, GOOD};
use crate::cli::{Failure, Globals};
use crate::config::LocalSettings;

pub(super) fn run(
    name: &str,
    language: Language,
    local: &LocalSettings,
    globals: &Globals,
) -> Result<(), Failure> {
    let new_folder = local.hooks.is_empty().then(|| NewFolder::for_hooks(globals, local));
    let folder = new_folder.as_ref().map_or_else(|| &local.hooks[0], |new| &new.folder);
    let name = name.strip_prefix("hooks/").unwrap_or(name);
    let is_plain = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    if !is_plain || language == Language::Python {
        return Err(Failure::usage(format_args!("{name:?} cannot be a hook's name"))
            .hint("use letters, digits, _ and -. A hook is JavaScript, or with .ts TypeScript"));
    }
    let file = folder.path.join(format!("{name}.{}", language.extension(folder.runtime)));
    let shown = path::shown(&file, globals.services.environment.current_dir());
    if file.exists() {
        return Err(Failure::usage(format_args!("{shown} is there already"))
            .hint("edit that file, or pick another name"));
    }
    write(&file, &language.hook(), (&folder.path, language), globals)?;
    output::line(format_args!(
        "{GOOD}Created{GOOD:#} {shown}, a hook that lets every call through"
    ))?;
    new_folder.map_or(Ok(()), |new| new.add_to_config(globals))
}
