//! `zeromcp search`: the ranking that the `search_tools` tool gives a model.

use std::num::NonZeroUsize;

use super::list::rows::Columns;
use super::list::with_source;
use super::survey::Survey;
use super::{Failure, Globals, output};
use crate::protocol::{Json, Object};
use crate::registry::MetaTool;

/// Rank the tools for a task, as search mode does
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// What the tool should do, or its name
    #[arg(required = true)]
    query: Vec<String>,

    /// Show at most this many
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = MetaTool::DEFAULT_LIMIT)]
    limit: NonZeroUsize,

    /// Search what a client with this profile gets
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,

    /// Print whole definitions as JSON
    #[arg(long)]
    json: bool,
}

const EXAMPLES: &str = "\
Examples:
  zeromcp search open an issue            The best matches, the best first
  zeromcp search refund -n 1 --json       One match, with its schema";

pub(super) async fn run(args: Args, globals: &Globals) -> Result<(), Failure> {
    let survey = Survey::take_for(args.profile.as_deref(), None, globals).await;
    let survey = survey.map_err(|it| it.also_as_json(args.json, globals))?;
    let view = survey.snapshot.view(args.profile.as_deref())?;
    let tools = view.search(&args.query.join(" "), args.limit.get());
    if args.json {
        let tools: Vec<_> =
            tools.iter().map(|tool| with_source(tool, &survey.snapshot.config)).collect();
        let document = Object::new().with("tools", Json::array(&tools)).to_json();
        output::verbatim(globals.services.concealer.redact_json(&document.to_string()))?;
    } else if tools.is_empty() {
        output::to_stderr(
            "No tool matches. Try other words, or see them all with `zeromcp list`.\n",
        );
    } else {
        let columns = Columns::fitting(tools.iter().copied(), globals.terminal());
        tools.iter().try_for_each(|tool| output::line(columns.row(tool, None)))?;
    }
    survey.log_warnings();
    survey.require_all()
}
