//! What a tool file costs, beside a call that is relayed to a stdio server.

use anyhow::Result;
use serde_json::json;

use crate::lab::Lab;
use crate::load;
use crate::rounds::interleave;
use crate::setup::Setup;
use crate::table::{Row, Target, Unit};

const FILES: usize = 200;

pub(super) const ECHO: &str = r#"export default {
  description: "Return the text",
  input: { text: "string" },
  execute: async ({ text }) => text,
};
"#;

pub(super) async fn measure(lab: &Lab) -> Result<Vec<Row>> {
    let medians = interleave(lab.rounds, &["tool files"], async |_| {
        let [first, warm, relayed] = calls(lab).await?;
        Ok([first, warm, relayed, listing(lab).await?])
    })
    .await?;
    let [first, warm, relayed, listing] = medians[0].1;
    Ok(vec![
        Row::alone("First call", Unit::Milliseconds, first).aiming(Target::Limit(0.01)),
        Row::alone("Warm call, median", Unit::Microseconds, warm),
        Row::alone("Relayed stdio call, median", Unit::Microseconds, relayed),
        Row::alone("Warm call to relayed call", Unit::Times, warm / relayed)
            .aiming(Target::Limit(1.5)),
        Row::alone("Launch to list of 200 files", Unit::Milliseconds, listing)
            .aiming(Target::Limit(0.2)),
    ])
}

async fn calls(lab: &Lab) -> Result<[f64; 3]> {
    let server = lab.upstream(&[]);
    let setup =
        Setup::of_zeromcp(lab, &json!({ "tools": "tools", "mcpServers": { "up": server } }))?;
    setup.write("tools/local.js", ECHO)?;
    setup
        .run(async |client, _| {
            client.list_tools().await?.result.expect_count(3)?;
            let first = load::echo(client, "local").await?;
            let warm = load::latency(client, "local").await?;
            Ok([first, warm, load::latency(client, "up__echo").await?])
        })
        .await
}

async fn listing(lab: &Lab) -> Result<f64> {
    let setup = Setup::of_zeromcp(lab, &json!({ "tools": "tools" }))?;
    for number in 0..FILES {
        setup.write(&format!("tools/echo_{number}.js"), ECHO)?;
    }
    let [seconds, _] = setup.first_list(FILES).await?;
    Ok(seconds)
}
