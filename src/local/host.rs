//! What a running file may ask of the gateway.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use crate::protocol::{Json, Object, Outcome};

/// What the gateway does for one call of a local file. Dropping a future cancels its call.
pub(crate) trait Host: Send + Sync {
    /// `ctx.call`, and `call` in `run_code`.
    fn call(&self, name: String, arguments: Json) -> BoxFuture<'static, Outcome>;

    /// `ctx.next`.
    fn next(&self, arguments: Json) -> BoxFuture<'static, Outcome>;

    /// `ctx.read`.
    fn read(&self, uri: String) -> BoxFuture<'static, Outcome>;

    /// Puts a form to the user.
    fn elicit(&self, params: Object) -> BoxFuture<'static, Outcome>;

    /// `search` in `run_code`: an array of tools.
    fn search(&self, query: &str) -> Json;

    /// The name of the identity that is calling.
    fn caller(&self) -> Arc<str>;

    /// `ctx.caller`.
    fn about_caller(&self) -> Object;

    /// How many scripts are waiting for this one.
    fn depth(&self) -> usize;

    /// How long, so far, the script has waited for the user, or as a hook for the call that it
    /// wraps. Its time limit leaves that out.
    fn time_excused(&self) -> Duration;
}
