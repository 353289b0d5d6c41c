//! Holds requests back, for a bounded time, while servers connect.

use std::sync::Arc;

use futures_util::future::join_all;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use crate::config::Config;
use crate::protocol::Era;
use crate::upstream::{Pool, Server, StartMode, State};

/// It is open while no [`StartupGuard`] is alive.
#[derive(Default)]
pub(super) struct StartupGate(watch::Sender<usize>);

pub(super) struct StartupGuard(watch::Sender<usize>);

impl StartupGate {
    pub(super) fn close(&self) -> StartupGuard {
        self.0.send_modify(|guards| *guards += 1);
        StartupGuard(self.0.clone())
    }

    pub(super) fn is_open(&self) -> bool {
        *self.0.borrow() == 0
    }

    pub(super) async fn opened(&self) {
        let _ = self.0.subscribe().wait_for(|guards| *guards == 0).await;
    }
}

impl Drop for StartupGuard {
    fn drop(&mut self) {
        self.0.send_modify(|guards| *guards -= 1);
    }
}

pub(super) async fn wait_for_servers(
    pool: &Pool,
    mode: StartMode,
    launched: Instant,
    config: &Config,
) {
    pool.caches_read().await;
    match mode {
        StartMode::Serve => {
            for server in pool.shared_servers() {
                let limit = config.startup_wait;
                let wait = server.catalog().map_or(limit, |_| config.habits.cached_wait.min(limit));
                let _ = timeout_at(launched + wait, server.attempted()).await;
            }
        }
        StartMode::Inspect => attempted(&pool.shared_servers()).await,
        // The call itself waits for the server that it needs.
        StartMode::OneCall => {}
    }
}

async fn attempted(servers: &[Arc<Server>]) {
    join_all(servers.iter().map(|server| server.attempted())).await;
}

/// Reconnects at once the servers that are or may be legacy. The future waits for those that were
/// already connected, since requests were not going to wait for the others.
pub(super) fn shake_hands_again(servers: Vec<Arc<Server>>) -> impl Future<Output = ()> {
    let mut were_connected = Vec::new();
    for server in servers {
        match server.state() {
            State::Ready(connection) if connection.era() == Era::Legacy => {
                server.shake_hands_again();
                were_connected.push(server);
            }
            State::Connecting => server.shake_hands_again(),
            _ => {}
        }
    }
    async move { attempted(&were_connected).await }
}
