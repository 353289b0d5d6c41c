//! One of the user's files, in the state that loading left it in.

use std::sync::Arc;

use super::discover::Found;
use super::evaluate::Evaluation;
use super::markdown::Template;
use super::script::Script;
use super::wire::Role;
use crate::protocol::{Kind, Object};
use crate::registry::LocalItem;

#[derive(Clone)]
pub(super) struct File {
    pub(super) item: Arc<LocalItem>,
    pub(super) state: State,
    /// What a module that loaded was made from. It is used again if a later version is broken.
    pub(super) evaluation: Option<Arc<Evaluation>>,
}

#[derive(Clone)]
pub(super) enum State {
    /// It has a function to run.
    Script(Arc<Script>),
    /// A prompt in Markdown.
    Template(Arc<Template>),
    /// A plain resource, or a file that only rewords a remote item.
    Static,
    /// It has no default export, and has not had one since zeromcp started.
    Helper,
    /// It is new, and its top level has not finished yet.
    Loading,
    /// It did not load, or it is out of reach.
    Failed,
}

impl File {
    /// Stands in for a tool file that has no definition. If a remote tool has its name, the file
    /// may be that tool's guard, so calls fail with `why`. Otherwise nothing is listed.
    pub(super) fn placeholder(found: &Found, state: State, why: &str) -> Option<Self> {
        let refusal = Some(format!("This tool's file did not load: {why}"));
        let item = LocalItem { refusal, ..found.item(Kind::Tool, Object::new()) };
        (found.role == Role::Tool).then(|| Self { item: item.into(), state, evaluation: None })
    }

    /// Stands in for a tool file that has no good version while its top level runs.
    pub(super) fn loading(found: &Found, last: Option<&Self>) -> Option<Self> {
        let state = last.map_or(State::Loading, |last| match last.state {
            State::Script(_) | State::Template(_) | State::Static => State::Failed,
            ref unloaded => unloaded.clone(),
        });
        Self::placeholder(found, state, "it is still loading. Call it again in a moment.")
    }

    /// Stands in for a project's file that is not as it was trusted. It stays listed, so that its
    /// caller learns what to do.
    pub(super) fn untrusted(found: &Found, why: &str) -> Self {
        let kind = if found.role == Role::Tool { Kind::Tool } else { Kind::Prompt };
        let refusal = Some(format!("This {} did not run: {why}", kind.noun()));
        let item = LocalItem { executes: true, refusal, ..found.item(kind, Object::new()) };
        Self { item: item.into(), state: State::Failed, evaluation: None }
    }

    pub(super) fn script(&self) -> Option<&Arc<Script>> {
        match &self.state {
            State::Script(script) => Some(script),
            _ => None,
        }
    }

    pub(super) fn is_helper(&self) -> bool {
        matches!(self.state, State::Helper)
    }

    /// Whether it has, or has had, a default export or a failure of its own.
    pub(super) fn was_meant_as_a_tool(&self) -> bool {
        !matches!(self.state, State::Helper | State::Loading)
    }

    /// Whether a remote tool could be left unguarded if this file were dropped.
    pub(super) fn may_be_a_guard(&self) -> bool {
        self.item.kind == Kind::Tool && !matches!(self.state, State::Static | State::Helper)
    }
}
