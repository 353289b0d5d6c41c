//! What every trial shares: the programs under test, and one upstream server on HTTP.

use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Result;
use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::contender::Contender;
use crate::process::{Process, free_address};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How many rounds each figure is the median of
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,

    /// Leave out mcp-proxy and FastMCP, which take most of the time
    #[arg(long)]
    no_peers: bool,

    /// Have the HTTP upstream reply with event streams, instead of plain JSON
    #[arg(long)]
    events: bool,

    /// The folder in which benches/install-peers installed mcp-proxy and FastMCP
    #[arg(long, env = "ZEROMCP_BENCH_PEERS", value_name = "DIR")]
    peers: Option<PathBuf>,

    /// The zeromcp binary to measure [default: the one built with the benchmark]
    #[arg(long, default_value = env!("CARGO_BIN_EXE_zeromcp"), hide_default_value = true)]
    zeromcp: PathBuf,
}

pub(crate) struct Lab {
    pub(crate) rounds: usize,
    pub(crate) http_upstream: SocketAddr,
    /// The benchmark's own executable, which also runs as the upstream server and the baselines.
    pub(crate) own_program: PathBuf,
    pub(crate) zeromcp: PathBuf,
    peers: PathBuf,
    no_peers: bool,
    _upstream: Process,
}

impl Lab {
    pub(crate) async fn open(options: Options) -> Result<Self> {
        // A thousand sessions need more open files than the usual soft limit. Children inherit this.
        let most = getrlimit(Resource::Nofile).maximum;
        setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most })?;

        let own_program = std::env::current_exe()?;
        let http_upstream = free_address()?;
        let mut command = Command::new(&own_program);
        command.args(["upstream", "--listen", &http_upstream.to_string()]);
        let mut upstream = Process::spawn(command.args(options.events.then_some("--events")))?;
        upstream.listening_on(http_upstream).await?;
        Ok(Self {
            rounds: options.rounds.into(),
            http_upstream,
            own_program,
            zeromcp: std::path::absolute(options.zeromcp)?,
            peers: options.peers.unwrap_or(Xdg::new()?.cache_dir().join("zeromcp-bench")),
            no_peers: options.no_peers,
            _upstream: upstream,
        })
    }

    /// The entry of a stdio upstream with these options.
    pub(crate) fn upstream(&self, options: &[&str]) -> Value {
        json!({ "command": self.own_program, "args": ([&["upstream"], options].concat()) })
    }

    /// Starts the HTTP servers that misbehave, and gives their origin.
    pub(crate) async fn trouble(&self) -> Result<(Process, String)> {
        let address = free_address()?;
        let mut command = Command::new(&self.own_program);
        let mut process = Process::spawn(command.args(["trouble", &address.to_string()]))?;
        process.listening_on(address).await?;
        Ok((process, format!("http://{address}")))
    }

    pub(crate) fn program(&self, contender: Contender) -> PathBuf {
        match contender {
            Contender::Zeromcp => self.zeromcp.clone(),
            Contender::Pipe | Contender::Rmcp => self.own_program.clone(),
            Contender::McpProxy => self.peers.join("bin/mcp-proxy"),
            Contender::FastMcp => self.peers.join("python/bin/python"),
        }
    }

    pub(crate) fn github_description(&self) -> PathBuf {
        self.peers.join("api.github.com.json")
    }

    pub(crate) fn has(&self, contender: Contender) -> bool {
        !contender.is_peer() || (!self.no_peers && self.program(contender).exists())
    }
}

/// The conditions of the run, to go above the table.
impl fmt::Display for Lab {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        writeln!(f, "Medians of {} interleaved round(s) on {cores} core(s).", self.rounds)?;
        if cfg!(debug_assertions) {
            writeln!(
                f,
                "This build is not optimised: trust only the instructions of a release --zeromcp."
            )?;
        }
        for absent in Contender::ALL.into_iter().filter(|&one| !self.no_peers && !self.has(one)) {
            writeln!(f, "{absent} is not installed: run benches/install-peers.")?;
        }
        Ok(())
    }
}
