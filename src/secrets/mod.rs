//! Gets secrets from commands, and keeps all secrets out of everything that zeromcp writes.

mod commands;
mod concealer;
mod encodings;
mod scanner;

pub(crate) use commands::{Command, Commands};
pub(crate) use concealer::{Concealer, UNNAMED, split_at_closing_quote};
