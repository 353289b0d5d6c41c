//! `zeromcp new`.

mod folder;
mod hook;
mod path;
mod template;

use std::io;
use std::path::Path;
use std::sync::Arc;

use anyhow::Context;

use self::folder::NewFolder;
use self::template::Language;
use super::output::{self, GOOD};
use super::survey::{Remark, hidden};
use super::{Failure, Globals};
use crate::config::{Config, Runtime, ServerEntry};
use crate::gateway::{Gateway, Options, Snapshot};
use crate::local::NewFilePath;
use crate::protocol::Kind;
use crate::registry::Entry;
use crate::services::Services;
use crate::setup::edit::TrustedProject;
use crate::store::{self, Privacy};
use crate::upstream::StartMode;

const NOT_READ_ONLY: &str = "With its own execute it loses readOnlyHint, and read_only profiles \
    hide it. If it only reads, put the file's annotations line back.";

/// Write a tool file or a hook; for a remote tool's name, one that wraps it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The tool's name, with / between folders, or its file's path. End it in .ts or .py for that language
    name: String,

    /// Write a hook, whose rule applies to many tools
    #[arg(long, conflicts_with = "runtime")]
    hook: bool,

    /// Put it in a folder with this runtime, which is added to the configuration if need be
    #[arg(long)]
    runtime: Option<Runtime>,
}

const EXAMPLES: &str = "\
Examples:
  zeromcp new greet                   A tool of your own, in tools/greet.js
  zeromcp new github/create_issue.ts  A wrapper of github's create_issue
  zeromcp new report.py               A tool in Python
  zeromcp new refund --runtime node   A tool that can import npm packages
  zeromcp new --hook audit            A hook, in hooks/audit.js";

pub(super) async fn run(args: Args, globals: &Globals) -> Result<(), Failure> {
    let mut config = globals.load_config()?;
    let is_of_project = TrustedProject::open(&globals.config_loader())?.is_some();
    if let Some(project) = config.project.as_ref().filter(|_| is_of_project) {
        config.local = project.local.clone();
    }
    let here = globals.services.environment.current_dir();
    let shown = |file: &Path| path::shown(file, here);
    path::check_folder(&config)?;
    let (asked, language) = Language::split(&args.name);
    if args.hook {
        return hook::run(asked, language, &config.local, globals);
    }
    let named = path::name_at(asked, here, &mut config.local);
    let asked = named.as_deref().unwrap_or(asked);
    let (remote, snapshot) =
        find_remote(&asked.replace('/', &config.naming.separator), &config, &globals.services)
            .await?;
    let parts = split(remote.as_ref().map_or(asked, |tool| &tool.name), &config);
    let name = parts.join(&config.naming.separator);
    check(&parts, &config)?;
    if let Some(file) = NewFilePath::taken_by(&parts, &config.local) {
        let headline = format_args!("{name} already has the file {}", shown(&file));
        return Err(Failure::usage(headline).hint("edit that file, or pick another name"));
    }
    let runtime = args.runtime.or((language == Language::Python).then_some(Runtime::Python));
    let new_folder = choose_folders(runtime, &mut config, globals);
    let place = NewFilePath::for_tool(&parts, &config.local).ok_or_else(|| {
        Failure::usage(format_args!("no file in the tools folders would be named {name}"))
            .hint("a name starts with its folder's prefix, if that has one, and never with _ or .")
    })?;

    let runtime = place.folder.runtime;
    let language = language
        .under(runtime)
        .ok_or_else(|| Failure::usage("that language does not run on that runtime"))?;
    let depth = place.stem.matches('/').count();
    let types = if depth == 0 { "./".to_owned() } else { "../".repeat(depth) } + "zeromcp";
    let text = match remote.as_ref().and_then(|tool| tool.definition.as_object()) {
        Some(definition) => language.wrapper(&types, runtime, &definition),
        None => language.fresh(&types, runtime),
    };
    let file = place.file(language.extension(runtime));
    write(&file, &text, (&place.folder.path, language), globals)?;
    new_folder.map_or(Ok(()), |new| new.add_to_config(globals))?;

    let what = match (&remote, server_prefix(&name, &config)) {
        (Some(_), _) => format!("which wraps the remote {name}"),
        (None, Some(prefix)) => format!("a new tool, since {prefix} lists none of that name"),
        (None, None) => format!("a new tool. Try it: zeromcp call {name} name=World"),
    };
    output::line(format_args!("{GOOD}Created{GOOD:#} {}, {what}", shown(&file)))?;
    let note = match remote {
        Some(tool) => tool.read_only.then(|| NOT_READ_ONLY.to_owned()),
        None => snapshot.registry.remote_near(&name).map(|tool| {
            let name = &tool.name;
            format!("Did you mean {name}? Then delete this file, and run `zeromcp new {name}`.")
        }),
    };
    Ok(note.map_or(Ok(()), output::line)?)
}

/// Leaves in `config` the folders that the file may go to, the likeliest first.
fn choose_folders(
    runtime: Option<Runtime>,
    config: &mut Config,
    globals: &Globals,
) -> Option<NewFolder> {
    let folders = &mut config.local.tools;
    folders.sort_by_key(|folder| folder.runtime != Runtime::Embedded);
    let runtime = runtime?;
    folders.retain(|folder| folder.runtime == runtime);
    let new = folders.is_empty().then(|| NewFolder::for_tools(runtime, globals, &config.local))?;
    config.local.tools.push(new.folder.clone());
    Some(new)
}

/// Writes the file, and the type declarations of its language into its configured `folder`.
fn write(
    file: &Path,
    text: &str,
    (folder, language): (&Path, Language),
    globals: &Globals,
) -> Result<(), Failure> {
    let here = globals.services.environment.current_dir();
    let project = TrustedProject::open(&globals.config_loader())?;
    create(file, text).with_context(|| format!("cannot write {}", path::shown(file, here)))?;
    let (name, declarations) = language.declarations();
    // The file works without the declarations, and one that is there may be the user's own.
    let declared =
        create(&folder.join(name), declarations).is_ok().then(|| (folder.join(name), declarations));
    let written = [(file.to_owned(), text)].into_iter().chain(declared);
    Ok(project.map_or(Ok(()), |project| project.add_files(written))?)
}

/// Connects only to the servers that could list `name`.
async fn find_remote(
    name: &str,
    config: &Config,
    services: &Services,
) -> Result<(Option<Arc<Entry>>, Arc<Snapshot>), Failure> {
    let mut config = config.clone().without_files();
    let separators = [&*config.naming.separator, "_", "."];
    let is_named = |server: &ServerEntry| {
        let rest = name.strip_prefix(&server.exposure.prefix).unwrap_or_default();
        separators.iter().any(|separator| rest.starts_with(separator))
    };
    config.servers.retain(|server| is_named(server) || server.exposure.prefix.is_empty());
    let gateway =
        Gateway::start(config, Options::new(StartMode::Inspect), services.clone()).await?;
    gateway.settled().await;
    let snapshot = gateway.snapshot();
    let down = gateway.servers().iter().find_map(|server| {
        Some(format!("{} is not available: {}", server.name(), server.state().error()?))
    });
    gateway.stop().await;
    if let Some(Remark { what, fix }) = hidden::why(&snapshot, name) {
        return Err(Failure::usage(what).hint(fix));
    }
    let found = snapshot.view(None)?.find(Kind::Tool, name).ok();
    match (found.filter(|tool| tool.origin().is_some()), down) {
        // A fresh file would hide the tool that the user may have meant to wrap.
        (None, Some(down)) => Err(Failure::new(down)
            .hint(format_args!("{name} may be one of its tools; try again once it connects"))),
        (found, _) => Ok((found.cloned(), Arc::clone(&snapshot))),
    }
}

/// Splits a name into its folders and its file's stem. A server's prefix is a folder too.
fn split<'a>(name: &'a str, config: &Config) -> Vec<&'a str> {
    let prefix = server_prefix(name, config);
    let rest = prefix.map_or(name, |it| &name[it.len() + config.naming.separator.len()..]);
    prefix.into_iter().chain(rest.split('/')).collect()
}

fn server_prefix<'a>(name: &'a str, config: &Config) -> Option<&'a str> {
    config.servers.iter().find_map(|server| {
        let (prefix, rest) = name.split_at_checked(server.exposure.prefix.len())?;
        let fits = prefix == server.exposure.prefix && rest.starts_with(&config.naming.separator);
        (fits && !prefix.is_empty()).then_some(prefix)
    })
}

/// Refuses a name that the registry would list otherwise than it is written.
fn check(parts: &[&str], config: &Config) -> Result<(), Failure> {
    let (separator, most) = (&config.naming.separator, config.naming.max_length);
    let name = parts.join(separator);
    let fits = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c) || separator.contains(c);
    let is_word = |part: &&str| !part.is_empty() && !part.starts_with('.');
    if parts.iter().all(is_word) && name.chars().all(fits) && name.len() <= most {
        return Ok(());
    }
    Err(Failure::usage(format_args!("{:?} cannot be a tool's name", parts.join("/")))
        .hint(format_args!("use up to {most} letters, digits, _ and -, with / between folders")))
}

fn create(file: &Path, text: &str) -> io::Result<()> {
    store::create_atomic(file, text.as_bytes(), Privacy::Usual)
}
