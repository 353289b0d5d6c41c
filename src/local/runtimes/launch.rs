//! Finds the program that runs a file, and gives it the worker's code.

use std::path::Path;

use tokio::process::Command;

use crate::config::Runtime;
use crate::local::process::Workers;
use crate::local::wire::{Cause, Module, ScriptError};
use crate::os::System;

/// The worker's code travels in this variable, so no file has to be written or kept in step.
const WORKER: &str = "ZEROMCP_WORKER";

/// With `-c` the current folder comes first on the path, where a file could pose as a built-in.
const PYTHON: [&str; 3] = [
    "-B",
    "-c",
    "import os, sys; sys.path[:] = filter(None, sys.path); exec(os.environ.pop('ZEROMCP_WORKER'))",
];

struct Launch {
    /// The first that is found is used.
    programs: Vec<String>,
    args: Vec<String>,
    worker: &'static str,
    /// What to tell the user if none is found.
    missing: &'static str,
}

pub(in crate::local) async fn command(
    module: &Module,
    workers: &Workers,
) -> Result<Command, ScriptError> {
    let launch = if module.runtime == Runtime::Python { python(module) } else { node() };
    let launcher = &workers.services.launcher;
    for name in &launch.programs {
        if let Ok(program) = launcher.find(name, None, &module.folder).await {
            let mut command = launcher.command(&program, |name| !workers.withholds(name));
            command.args(&launch.args).env(WORKER, launch.worker).current_dir(&module.folder);
            return Ok(command);
        }
    }
    Err(ScriptError::new(Cause::Runtime, launch.missing))
}

fn node() -> Launch {
    Launch {
        programs: vec!["node".into()],
        args: vec!["-e".into(), format!("eval(process.env.{WORKER})")],
        worker: include_str!("worker.cjs"),
        missing: "node was not found. Install Node 20 or later, and put it on the PATH",
    }
}

fn python(module: &Module) -> Launch {
    let (worker, args) = (include_str!("worker.py"), PYTHON.map(String::from));
    let own = module.sources.get(&module.file);
    if own.is_some_and(|source| source.code.lines().any(|line| line.trim_end() == "# /// script")) {
        // uv reads the header only of a script that it runs, or of a file of requirements.
        let uv = ["run", "--quiet", "--no-project", "--with-requirements", &module.file, "python"];
        return Launch {
            programs: vec!["uv".into()],
            args: uv.map(String::from).into_iter().chain(args).collect(),
            worker,
            missing: "uv was not found. Install it, since it installs what this file's header names",
        };
    }
    // On Windows, `python3` is often only a link to the app store.
    let (in_venv, names) = match System::CURRENT {
        System::Windows => (r".venv\Scripts\python.exe", ["python", "py"]),
        _ => (".venv/bin/python", ["python3", "python"]),
    };
    let of_folder = |folder: &Path| folder.join(in_venv).to_string_lossy().into_owned();
    let venvs = module.roots.iter().chain([&module.folder]).map(|it| of_folder(it));
    Launch {
        programs: venvs.chain(names.map(String::from)).collect(),
        args: args.into(),
        worker,
        missing: "Python was not found. Install Python 3.9 or later, and put it on the PATH",
    }
}
