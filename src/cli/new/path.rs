//! Paths in `zeromcp new`: a name that is given as a path, and a run from the wrong folder.

use std::path::{MAIN_SEPARATOR, Path};

use crate::cli::Failure;
use crate::config::{Config, LocalSettings};

/// The name that a path such as `tools/greet` stands for. That folder becomes the only tools
/// folder in `local`, so that the file goes there.
pub(super) fn name_at(path: &str, here: &Path, local: &mut LocalSettings) -> Option<String> {
    let whole = here.join(path);
    let mut outside = local.tools.iter().filter(|folder| !here.starts_with(&folder.path));
    let (folder, inner) = outside
        .find_map(|folder| Some((folder.clone(), whole.strip_prefix(&folder.path).ok()?)))?;
    let mut parts: Vec<_> = inner.iter().map(|it| it.to_str()).collect::<Option<_>>()?;
    match &mut parts[..] {
        [] => return None,
        [_] => {}
        [first, ..] => *first = local.namespacing.get(*first).map_or(*first, String::as_str),
    }
    let parts = folder.prefix.as_deref().into_iter().chain(parts).filter(|it| !it.is_empty());
    let name = parts.collect::<Vec<_>>().join("/");
    local.tools = vec![folder];
    Some(name)
}

/// With no configuration the file goes to `./tools`, which from in there would be `tools/tools`.
pub(super) fn check_folder(config: &Config) -> Result<(), Failure> {
    let here = &*config.folder;
    if config.file.is_some() || here.join("tools").exists() {
        return Ok(());
    }
    let is_tools =
        |it: &&Path| it.ends_with("tools") && (*it == here || it.join("zeromcp.d.ts").exists());
    let Some(project) = here.ancestors().find(is_tools).and_then(Path::parent) else {
        return Ok(());
    };
    Err(Failure::usage("this is inside a tools folder, and there is no configuration file here")
        .hint(format_args!("run it in {}, or name a file with --config", shown(project, here))))
}

/// `file` from the folder `here`, if it lies in it. It has forward slashes, as a tool's name does.
pub(super) fn shown(file: &Path, here: &Path) -> String {
    file.strip_prefix(here).unwrap_or(file).to_string_lossy().replace(MAIN_SEPARATOR, "/")
}
