//! The test's end of a child process: see `examples/fixture`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};
use std::{env, fs, io};

use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream,
};
use tokio::net::TcpStream;
use tokio::sync::mpsc;

use super::Server;
use super::call::{Call, Origin};
use crate::support::{Message, RUNTIME, executable};

/// The executable of `examples/fixture`. `cargo test --test it` builds no examples, so this may.
pub(crate) fn fixture() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = Path::new(executable()).with_file_name("examples");
        let path = folder.join("fixture").with_extension(env::consts::EXE_EXTENSION);
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/fixture/main.rs");
        let modified = |path| fs::metadata(path).and_then(|file| file.modified()).ok();
        if modified(&path) < modified(&source) {
            let scratch = tempfile::tempdir_in(&folder).unwrap();
            let built = scratch.path().join(path.file_name().unwrap());
            let mut rustc = Command::new("rustc");
            rustc.args(["--edition=2024", "-o"]).args([&built, &source]);
            assert!(rustc.status().unwrap().success());
            fs::rename(built, &path).unwrap();
        }
        path
    });
    &PATH
}

/// One process that zeromcp started, and how it did so.
#[derive(Clone, Debug)]
pub(crate) struct Child {
    pub(crate) pid: u32,
    pub(crate) cwd: PathBuf,
    /// Those after the mock's address.
    pub(crate) args: Vec<String>,
    pub(crate) env: Arc<BTreeMap<String, String>>,
    pub(crate) has_window: bool,
    orders: mpsc::UnboundedSender<Vec<u8>>,
}

impl Child {
    pub(crate) fn print(&self, bytes: impl AsRef<[u8]>) {
        self.order(b'o', bytes.as_ref());
    }

    pub(crate) fn eprint(&self, bytes: impl AsRef<[u8]>) {
        self.order(b'e', bytes.as_ref());
    }

    pub(crate) fn exit(&self, code: u8) {
        self.order(b'x', &[code]);
    }

    /// False once its input has ended, or it has.
    pub(crate) fn is_connected(&self) -> bool {
        !self.orders.is_closed()
    }

    fn order(&self, letter: u8, bytes: &[u8]) {
        let length = u32::try_from(bytes.len()).unwrap().to_be_bytes();
        let _ = self.orders.send([&[letter], &length[..], bytes].concat());
    }
}

pub(super) async fn serve(server: Arc<Server>, mut socket: TcpStream) -> io::Result<()> {
    let (input, mut output) = socket.split();
    let mut input = BufReader::new(input);
    let (orders, mut queue) = mpsc::unbounded_channel();
    let child = meet(&mut input, orders).await?;
    server.children.push(child.clone());

    let write = async {
        while let Some(order) = queue.recv().await {
            output.write_all(&order).await?;
        }
        Ok(())
    };
    let read = async {
        let on_spawn = server.script.lock().on_spawn.clone();
        if let Some(on_spawn) = on_spawn {
            let child = child.clone();
            RUNTIME.spawn_blocking(move || on_spawn(&child)).await?;
        }
        let mut lines = input.lines();
        while let Some(line) = lines.next_line().await? {
            server.receive(Call::new(&server, Message::new(line), Origin::Stdio(child.clone())));
        }
        Ok(())
    };
    tokio::select! { done = write => done, done = read => done }
}

/// Has a fixture that has connected stand for `program`, whose streams become the child's own.
pub(crate) async fn attach(mut socket: TcpStream, program: DuplexStream) -> io::Result<()> {
    let (input, mut output) = socket.split();
    let (mut input, (mut printed, mut stdin)) = (BufReader::new(input), tokio::io::split(program));
    let (orders, mut queue) = mpsc::unbounded_channel();
    let child = meet(&mut input, orders).await?;
    let write = async {
        let mut bytes = Vec::new();
        while printed.read_buf(&mut bytes).await? > 0 {
            child.print(std::mem::take(&mut bytes));
            output.write_all(&queue.recv().await.unwrap()).await?;
        }
        Ok(())
    };
    let read = tokio::io::copy(&mut input, &mut stdin);
    tokio::select! { done = write => done, done = read => done.map(drop) }
}

async fn meet(
    input: impl AsyncBufRead + Unpin,
    orders: mpsc::UnboundedSender<Vec<u8>>,
) -> io::Result<Child> {
    let mut child = Child {
        pid: 0,
        cwd: PathBuf::new(),
        args: Vec::new(),
        env: Arc::default(),
        has_window: false,
        orders,
    };
    let mut fields = input.split(0);
    loop {
        let field = fields.next_segment().await?.ok_or(io::ErrorKind::UnexpectedEof)?;
        match String::from_utf8_lossy(&field).split_once('=') {
            Some(("pid", pid)) => child.pid = pid.parse().unwrap(),
            Some(("cwd", cwd)) => child.cwd = cwd.into(),
            Some(("window", has_one)) => child.has_window = has_one == "true",
            Some(("arg", arg)) => child.args.push(arg.into()),
            Some((_, variable)) => {
                let (name, value) = variable.split_once('=').unwrap_or_default();
                Arc::make_mut(&mut child.env).insert(name.into(), value.into());
            }
            None => return Ok(child),
        }
    }
}
