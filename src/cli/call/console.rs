//! The terminal as a client: it shows a call's progress, and puts its questions to the user.

use std::convert::Infallible;
use std::io::{self, IsTerminal};
use std::sync::Arc;

use indicatif::ProgressBar;
use parking_lot::Mutex;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tracing::Level;

use super::questions;
use crate::cli::output;
use crate::cli::terminal::Terminal;
use crate::gateway::Session;
use crate::protocol::{ClientInfo, Message, Object, Request, Response, method};
use crate::rpc::MessageSink;

pub(super) struct Console {
    terminal: Terminal,
    title: String,
    /// Absent while the user is being asked, and after the call.
    spinner: Mutex<Option<ProgressBar>>,
    questions: UnboundedSender<Request>,
}

impl Console {
    pub(super) fn open(tool: &str, terminal: Terminal) -> (Arc<Self>, UnboundedReceiver<Request>) {
        let (questions, asked) = mpsc::unbounded_channel();
        let title = format!("Calling {}", terminal.label(tool));
        let console = Self { terminal, title, spinner: Mutex::default(), questions };
        console.spin();
        (Arc::new(console), asked)
    }

    pub(super) fn is_attended() -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// With nobody to ask, a server is told so, and can do without its questions.
    pub(super) fn client_info() -> ClientInfo {
        if Self::is_attended() { ClientInfo::SHARED } else { ClientInfo::PLAIN }
    }

    /// Asks the questions one at a time, for as long as the call lasts.
    pub(super) async fn answer(
        &self,
        mut asked: UnboundedReceiver<Request>,
        session: &Session,
    ) -> Infallible {
        loop {
            let Request { id, method, params } = asked.recv().await.expect("self holds a sender");
            self.clear();
            let terminal = self.terminal.clone();
            let outcome =
                tokio::task::spawn_blocking(move || questions::ask(&method, &params, &terminal));
            session.response(Response { id, outcome: outcome.await.expect("asking never panics") });
            self.spin();
        }
    }

    pub(super) fn clear(&self) {
        self.spinner.lock().take();
    }

    fn spin(&self) {
        *self.spinner.lock() = Some(self.terminal.spinner(self.title.clone()));
    }

    fn show_progress(&self, progress: &Object) {
        let amounts = ["progress", "total"].map(|key| progress.read::<f64>(key));
        let amounts: Vec<_> = amounts.iter().flatten().map(f64::to_string).collect();
        let message = progress.text("message").unwrap_or_default();
        let step = self.terminal.one_line(&format!("{} {message}", amounts.join("/")));
        match &*self.spinner.lock() {
            Some(spinner) if !spinner.is_hidden() => {
                spinner.set_message(format!("{}: {step}", self.title));
            }
            Some(_) if tracing::enabled!(Level::WARN) => {
                output::to_stderr(format_args!("Progress: {step}\n"));
            }
            _ => {}
        }
    }
}

impl MessageSink for Console {
    fn send(&self, message: &Message) -> bool {
        match message {
            Message::Request(question) => return self.questions.send(question.clone()).is_ok(),
            Message::Notification(it) if it.method == method::PROGRESS => {
                self.show_progress(&it.params);
            }
            Message::Notification(it) if it.method == method::LOG => {
                let line = self.terminal.one_line(&it.params.to_json().to_string());
                tracing::info!("The server logs: {line}");
            }
            Message::Notification(_) | Message::Response(_) => {}
        }
        true
    }
}
