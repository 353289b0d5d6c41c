//! Running the real executable, and what it printed.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::{Arc, LazyLock};
use std::{fmt, thread};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Client, Era, Journal, Message, eventually};

/// The path of zeromcp. Under Wine, the one that Cargo gives lacks its drive.
pub(crate) fn executable() -> &'static str {
    static PATH: LazyLock<PathBuf> =
        LazyLock::new(|| std::path::absolute(env!("CARGO_BIN_EXE_zeromcp")).unwrap());
    PATH.to_str().unwrap()
}

/// A command that has not started yet.
pub(crate) struct Zeromcp {
    /// For whatever the methods here do not cover. All three streams start as pipes.
    pub(crate) command: Command,
    root: String,
}

impl Zeromcp {
    pub(super) fn new(mut command: Command, root: &Path) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self { command, root: root.display().to_string() }
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(crate) fn current_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    /// Runs to the end, with no input.
    #[track_caller]
    pub(crate) fn run(self) -> Output {
        self.spawn().finish()
    }

    /// Starts the command, and greets it as a client with no capabilities.
    #[track_caller]
    pub(crate) fn client(self, era: Era) -> Client {
        Client::new(self.spawn(), era, json!({})).greet()
    }

    pub(crate) fn spawn(mut self) -> Process {
        let mut child = self.command.spawn().unwrap();
        Process {
            stdin: Mutex::new(child.stdin.take()),
            stdout: follow(child.stdout.take(), Message::new),
            stderr: follow(child.stderr.take(), |line| line),
            child: Mutex::new(child),
            root: self.root,
        }
    }
}

/// Reads a stream's lines, with their endings, on a thread of its own.
fn follow<T: Clone + fmt::Debug + Send + 'static>(
    stream: Option<impl Read + Send + 'static>,
    entry: fn(String) -> T,
) -> Arc<Journal<T>> {
    let journal = Arc::new(Journal::default());
    let lines = Arc::clone(&journal);
    thread::spawn(move || {
        if let Some(mut stream) = stream.map(BufReader::new) {
            let mut line = String::new();
            while stream.read_line(&mut line).is_ok_and(|length| length > 0) {
                lines.push(entry(std::mem::take(&mut line)));
            }
        }
        lines.close();
    });
    journal
}

/// A running zeromcp, which is killed when this is dropped.
pub(crate) struct Process {
    child: Mutex<Child>,
    stdin: Mutex<Option<ChildStdin>>,
    /// The lines that nobody has taken yet.
    pub(crate) stdout: Arc<Journal<Message>>,
    pub(crate) stderr: Arc<Journal<String>>,
    root: String,
}

impl Process {
    pub(crate) fn pid(&self) -> u32 {
        self.child.lock().id()
    }

    /// Writes exactly these bytes to its input.
    #[track_caller]
    pub(crate) fn write(&self, bytes: impl AsRef<[u8]>) {
        self.stdin.lock().as_mut().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    /// Waits for a line on stderr that contains `text`.
    #[track_caller]
    pub(crate) fn wait_log(&self, text: &str) -> String {
        self.stderr.find(&format!("a log line with {text:?}"), |line| line.contains(text))
    }

    /// All of stderr so far.
    pub(crate) fn log(&self) -> String {
        self.stderr.all().concat()
    }

    pub(crate) fn close_input(&self) {
        self.stdin.lock().take();
    }

    /// Ends its input, and waits for it to exit.
    #[track_caller]
    pub(crate) fn finish(&self) -> Output {
        self.close_input();
        self.wait()
    }

    #[track_caller]
    pub(crate) fn wait(&self) -> Output {
        let stdout = self.stdout.complete().into_iter().map(|line| line.raw).collect();
        let stderr = self.stderr.complete().concat();
        eventually("zeromcp exits", || self.child.lock().try_wait().unwrap().is_some());
        let code = self.child.lock().wait().unwrap().code();
        Output { code, stdout, stderr, root: self.root.clone() }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let child = self.child.get_mut();
        let _ = child.kill();
        let _ = child.wait();
        if thread::panicking() {
            let lines = self.stderr.all();
            eprintln!("zeromcp's log:\n{}", lines[lines.len().saturating_sub(60)..].concat());
        }
    }
}

/// How a command ended. It displays as a snapshot, with marks such as `[ROOT]` for what varies.
pub(crate) struct Output {
    /// `None` after a signal.
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    root: String,
}

impl Output {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert!(self.code == Some(code), "expected exit code {code}:\n{self}");
        self
    }

    #[track_caller]
    pub(crate) fn success(self) -> Self {
        self.exits(0)
    }

    /// Parses stdout.
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{self}"))
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const HOST: &str = "127.0.0.1:";
        writeln!(f, "exit code: {}", self.code.map_or("none".into(), |code| code.to_string()))?;
        for (name, text) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            if text.is_empty() {
                continue;
            }
            let text = with_forward_slashes(&text.replace(&self.root, "[ROOT]"));
            let text =
                text.replace(&std::io::Error::from_raw_os_error(2).to_string(), "[NO SUCH FILE]");
            let mut parts = text.split(HOST);
            write!(f, "--- {name}\n{}", parts.next().unwrap_or_default())?;
            for part in parts {
                write!(f, "{HOST}[PORT]{}", part.trim_start_matches(|c: char| c.is_ascii_digit()))?;
            }
        }
        Ok(())
    }
}

/// Writes the paths in `text` as Unix does.
fn with_forward_slashes(text: &str) -> String {
    let is_path = |word: &str| cfg!(windows) && (word.contains("[ROOT]") || word.contains(r"~\"));
    let words = text.split_inclusive([' ', '\n']);
    words.map(|word| if is_path(word) { word.replace('\\', "/") } else { word.into() }).collect()
}
