//! What all the parts of one run share. `cli` makes it once and passes it down, so nothing is global.

use crate::budget::Budget;
use crate::net::HttpClient;
use crate::os::{Environment, Launcher};
use crate::secrets::{Commands, Concealer};

/// A clone is cheap, and shares everything with its original.
#[derive(Clone)]
pub(crate) struct Services {
    pub(crate) environment: Environment,
    pub(crate) launcher: Launcher,
    pub(crate) concealer: Concealer,
    pub(crate) secrets: Commands,
    pub(crate) http: HttpClient,
    /// The gateway sets its limit, once it has a configuration.
    pub(crate) budget: Budget,
}

impl Services {
    pub(crate) fn new(environment: Environment) -> Self {
        let (launcher, concealer) = (Launcher::new(environment.clone()), Concealer::default());
        Self {
            secrets: Commands::new(launcher.clone(), concealer.clone()),
            launcher,
            concealer,
            http: HttpClient::new(&environment),
            budget: Budget::unlimited(),
            environment,
        }
    }
}
