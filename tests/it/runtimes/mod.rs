//! Tool files on each runtime. The tests that need Node or Python are ignored by default, and
//! `interop/run runtimes` runs them.
#![cfg(test)]

mod outside;
mod real;
mod scenarios;

use serde_json::{Value, json};

use crate::shaping;
use crate::support::{Mock, Project};

#[derive(Clone, Copy, PartialEq)]
enum Runtime {
    Embedded,
    Node,
    Python,
    /// Python with a plain `def`.
    BlockingPython,
}

/// A project whose folder `tools` has one runtime, and whose server `db` is a mock.
struct Bench {
    runtime: Runtime,
    project: Project,
    mock: Mock,
}

impl Runtime {
    fn key(self) -> &'static str {
        match self {
            Self::Embedded => "embedded",
            Self::Node => "node",
            Self::Python | Self::BlockingPython => "python",
        }
    }

    fn extension(self) -> &'static str {
        if self.key() == "python" { "py" } else { "mjs" }
    }
}

impl Bench {
    fn new(runtime: Runtime) -> Self {
        let (mock, folders) =
            (shaping::database(), json!([{ "path": "tools", "runtime": runtime.key() }]));
        Self {
            runtime,
            project: shaping::project(&mock, json!({}), json!({ "tools": folders })),
            mock,
        }
    }

    /// Writes a tool whose `execute` has one of the two bodies, from the file's third line on.
    fn tool(&self, name: &str, fields: &Value, [javascript, python]: [&str; 2]) -> String {
        let body = python.replace('\n', "\n    ");
        let python = format!(
            "import asyncio, os, time; tool = {fields}\nasync def execute(args, ctx):\n    {body}\n"
        );
        let text = match self.runtime {
            Runtime::Python => python,
            Runtime::BlockingPython => python
                .replace("async ", "")
                .replace("await ", "")
                .replace("asyncio.sleep", "time.sleep"),
            _ => format!(
                "export default {{ ...{fields},\nasync execute(args, ctx) {{\n{javascript}\n}} }};\n"
            ),
        };
        let file = format!("tools/{name}.{}", self.runtime.extension());
        self.project.file(&file, text);
        file
    }
}
