//! What a hook and the other runtimes cost, beside a call that is relayed to a stdio server.

use anyhow::Result;
use serde_json::json;

use super::tool_files::ECHO;
use crate::lab::Lab;
use crate::load;
use crate::rounds::interleave;
use crate::setup::Setup;
use crate::table::{Row, Target, Unit};

const HOOK: &str =
    "export default { match: ['hooked__*'], execute: (args, ctx) => ctx.next(args) };";

const PYTHON: &str = r#"tool = {"description": "Return the text", "input": {"text": "string"}}

async def execute(args, ctx):
    return args["text"]
"#;

pub(super) async fn measure(lab: &Lab) -> Result<Vec<Row>> {
    let medians = interleave(lab.rounds, &["shaping"], async |_| calls(lab).await).await?;
    let [relayed, hooked, node, python] = medians[0].1;
    let mut rows = vec![Row::alone("Relayed stdio call, median", Unit::Microseconds, relayed)];
    for (what, time, limit) in [
        ("Hook that passes a call on", hooked, 2.5),
        ("Warm Node call", node, 4.0),
        ("Warm Python call", python, 4.0),
    ] {
        let row = Row::alone(format!("{what}, to relayed call"), Unit::Times, time / relayed);
        rows.push(row.aiming(Target::Limit(limit)));
    }
    Ok(rows)
}

async fn calls(lab: &Lab) -> Result<[f64; 4]> {
    let folders = ["node", "python"].map(|runtime| json!({ "path": runtime, "runtime": runtime }));
    let servers = json!({ "up": lab.upstream(&[]), "hooked": lab.upstream(&[]) });
    let setup = Setup::of_zeromcp(
        lab,
        &json!({ "tools": folders, "hooks": "hooks", "mcpServers": servers }),
    )?;
    setup.write("hooks/pass.js", HOOK)?;
    setup.write("node/node.mjs", ECHO)?;
    setup.write("python/python.py", PYTHON)?;
    setup
        .run(async |client, _| {
            client.list_tools().await?.result.expect_count(6)?;
            let mut times = [0.0; 4];
            for (time, tool) in times.iter_mut().zip(["up__echo", "hooked__echo", "node", "python"])
            {
                load::echo(client, tool).await?;
                *time = load::latency(client, tool).await?;
            }
            Ok(times)
        })
        .await
}
