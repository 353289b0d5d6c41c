//! Measures search mode through the real binary: how well it ranks, how fast, and how small its list is.
//!
//! `cargo bench --bench search -- DIR`, where `DIR` holds two files reduced from LiveMCPBench
//! (<https://github.com/icip-cas/LiveMCPBench>, Apache-2.0), whose authors labelled the tasks:
//!
//! - `real-tools.json`: `{server: [definition]}`
//! - `real-tasks.json`: `[{"steps": [text], "tools": [bare name]}]`

#![expect(clippy::print_stdout, clippy::cast_precision_loss, reason = "it reports figures")]

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tempfile::TempDir;

const KEPT_PER_STEP: usize = 5;
const LARGE: usize = 10_000;
const VERSION: &str = "2025-11-25";

type Servers = IndexMap<String, Vec<Value>>;

#[derive(Deserialize)]
struct Task {
    steps: Vec<String>,
    tools: HashSet<String>,
}

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).filter(|argument| argument != "--bench").collect();
    match arguments.as_slice() {
        [mode, file] if mode == "--serve" => serve(&read(Path::new(file))?),
        [folder] if !folder.starts_with('-') => measure(Path::new(folder)),
        _ => {
            println!(
                "Search was not measured: it needs data. Run `cargo bench --bench search -- DIR`."
            );
            Ok(())
        }
    }
}

fn measure(folder: &Path) -> Result<()> {
    let servers: Servers = read(&folder.join("real-tools.json"))?;
    let tasks: Vec<Task> = read(&folder.join("real-tasks.json"))?;
    let count: usize = servers.values().map(Vec::len).sum();
    ensure!(count > 0 && !tasks.is_empty(), "{} holds no tools or no tasks", folder.display());

    println!("{count} tools of {} servers, {} tasks", servers.len(), tasks.len());
    for mode in ["all", "search", "code"] {
        let list = Gateway::start(&servers, mode)?.list()?;
        let listed = list["tools"].as_array().map_or(0, Vec::len);
        println!("  list in {mode:<11} {} bytes, {listed} tools", list.to_string().len());
    }
    print_scores(&servers, &tasks)?;

    let copies = LARGE.div_ceil(count);
    let mut times = time_searches(&multiplied(&servers, copies), &tasks)?;
    println!("{} tools, {} searches, as the client sees them", count * copies, times.len());
    println!("  first               {:.1?}", times[0]);
    times.sort();
    for (label, percent) in [("median", 50), ("95th percentile", 95)] {
        println!("  {label:<19} {:.2?}", times[times.len() * percent / 100]);
    }
    Ok(())
}

fn print_scores(servers: &Servers, tasks: &[Task]) -> Result<()> {
    let mut gateway = Gateway::start(servers, "search")?;
    for (label, lists) in [("score", &["tools"][..]), ("score with more", &["tools", "more"])] {
        let total: f64 = tasks.iter().map(|task| gateway.recall(task, lists)).sum::<Result<_>>()?;
        println!("  {label:<19} {:.3}", total / tasks.len() as f64);
    }
    let steps = tasks.iter().flat_map(|task| &task.steps);
    let answers: Vec<_> = steps.map(|step| gateway.search(step)).collect::<Result<_>>()?;
    let median = |size: &dyn Fn(&Value) -> usize| {
        let mut sizes: Vec<_> = answers.iter().map(size).collect();
        sizes.sort_unstable();
        sizes[sizes.len() / 2]
    };
    let (whole, more) =
        (median(&|it| it.to_string().len()), median(&|it| it["more"].to_string().len()));
    println!("  median answer       {whole} bytes, and of `more` alone {more}");
    Ok(())
}

fn time_searches(servers: &Servers, tasks: &[Task]) -> Result<Vec<Duration>> {
    let mut gateway = Gateway::start(servers, "search")?;
    // The list waits for every server, so no search is timed on fewer tools.
    gateway.list()?;
    let time = |step: &String| {
        let start = Instant::now();
        gateway.search(step).map(|_| start.elapsed())
    };
    tasks.iter().flat_map(|task| &task.steps).map(time).collect()
}

/// Repeats each tool `copies` times, under numbered names.
fn multiplied(servers: &Servers, copies: usize) -> Servers {
    let numbered = |tool: &Value, copy| {
        let mut tool = tool.clone();
        tool["name"] = format!("{}_{copy}", tool["name"].as_str().unwrap_or_default()).into();
        tool
    };
    let multiply = |tools: &[Value]| {
        (0..copies).flat_map(|copy| tools.iter().map(move |tool| numbered(tool, copy))).collect()
    };
    servers.iter().map(|(name, tools)| (name.clone(), multiply(tools))).collect()
}

/// `zeromcp serve` in front of one child for each server.
struct Gateway {
    child: Child,
    replies: BufReader<ChildStdout>,
    _folder: TempDir,
}

impl Gateway {
    fn start(servers: &Servers, mode: &str) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let mut entries = Map::new();
        for (index, (name, tools)) in servers.iter().enumerate() {
            let file = folder.path().join(format!("{index}.json"));
            fs::write(&file, serde_json::to_vec(tools)?)?;
            let entry = json!({"command": env::current_exe()?, "args": ["--serve", file]});
            entries.insert(name.clone(), entry);
        }
        let config = json!({"mcpServers": entries, "mode": mode, "startup_wait": 120_000});
        fs::write(folder.path().join("zeromcp.config.json"), config.to_string())?;
        let mut child = Command::new(env!("CARGO_BIN_EXE_zeromcp"))
            .args(["serve", "--quiet", "--config", "zeromcp.config.json"])
            .current_dir(&folder)
            .env("ZEROMCP_HOME", folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let replies = BufReader::new(child.stdout.take().context("no stdout")?);
        let mut gateway = Self { child, replies, _folder: folder };
        let client = json!({"name": "search-benchmark", "version": "0"});
        let hello = json!({"protocolVersion": VERSION, "capabilities": {}, "clientInfo": client});
        gateway.request("initialize", &hello)?;
        gateway.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        Ok(gateway)
    }

    /// The share of a task's tools that turn up in `lists` when each of its steps is searched for.
    fn recall(&mut self, task: &Task, lists: &[&str]) -> Result<f64> {
        let mut found = HashSet::new();
        for step in &task.steps {
            let answer = self.search(step)?;
            for tool in lists.iter().filter_map(|list| answer[list].as_array()).flatten() {
                // zeromcp may have changed the listed name, so the tool is called for its own.
                let result = self.call("call_tool", &json!({"name": tool["name"]}))?;
                found.insert(String::deserialize(&result["content"][0]["text"])?);
            }
        }
        Ok(task.tools.intersection(&found).count() as f64 / task.tools.len() as f64)
    }

    fn search(&mut self, query: &str) -> Result<Value> {
        let mut result =
            self.call("search_tools", &json!({"query": query, "limit": KEPT_PER_STEP}))?;
        ensure!(result["structuredContent"].is_object(), "searching for {query:?} gave {result}");
        Ok(result["structuredContent"].take())
    }

    fn list(&mut self) -> Result<Value> {
        self.request("tools/list", &json!({}))
    }

    fn call(&mut self, name: &str, arguments: &Value) -> Result<Value> {
        self.request("tools/call", &json!({"name": name, "arguments": arguments}))
    }

    fn request(&mut self, method: &str, params: &Value) -> Result<Value> {
        self.send(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))?;
        loop {
            let mut line = String::new();
            ensure!(self.replies.read_line(&mut line)? > 0, "zeromcp exited during {method}");
            let mut message: Value = serde_json::from_str(&line)?;
            ensure!(message.get("error").is_none(), "{method} failed: {line}");
            if let Some(result) = message.get_mut("result") {
                return Ok(result.take());
            }
        }
    }

    fn send(&mut self, message: &Value) -> Result<()> {
        let requests = self.child.stdin.as_mut().context("no stdin")?;
        Ok(requests.write_all(format!("{message}\n").as_bytes())?)
    }
}

impl Drop for Gateway {
    /// `wait` closes the gateway's stdin, which stops it and its children.
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}

/// A stdio server that lists `tools`, and answers each call with the name that it was called by.
fn serve(tools: &Value) -> Result<()> {
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let Some(id) = request.get("id") else { continue };
        let (key, value) = match request["method"].as_str().unwrap_or_default() {
            "initialize" => {
                let server = json!({"name": "recorded", "version": "0"});
                let offers = json!({"tools": {}});
                let hello = json!({"protocolVersion": VERSION, "capabilities": offers, "serverInfo": server});
                ("result", hello)
            }
            "tools/list" => ("result", json!({"tools": tools})),
            "tools/call" => (
                "result",
                json!({"content": [{"type": "text", "text": request["params"]["name"]}]}),
            ),
            _ => ("error", json!({"code": -32601, "message": "Method not found"})),
        };
        println!("{}", json!({"jsonrpc": "2.0", "id": id, key: value}));
    }
    Ok(())
}

fn read<T: DeserializeOwned>(file: &Path) -> Result<T> {
    let context = || format!("cannot read {}", file.display());
    serde_json::from_slice(&fs::read(file).with_context(context)?).with_context(context)
}
