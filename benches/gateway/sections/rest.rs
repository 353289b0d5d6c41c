//! A REST API as a server: listing GitHub's description, and a call beside one to an MCP server.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::neighbours::latencies;
use crate::contender::Contender;
use crate::lab::Lab;
use crate::load;
use crate::rounds::interleave;
use crate::setup::Setup;
use crate::table::{Row, Target, Unit};

const GITHUB_OPERATIONS: usize = 1234;
const PAUSE: Duration = Duration::from_millis(5);
const CALLS: usize = 60;

pub(super) async fn measure(lab: &Lab) -> Result<Vec<Row>> {
    let [api, mcp] = interleave(lab.rounds, &["calls"], async |_| calls(lab).await).await?[0].1;
    let mut rows = vec![
        Row::alone("Call to an HTTP MCP server, median", Unit::Microseconds, mcp),
        Row::alone("Call to an API, to that", Unit::Times, api / mcp).aiming(Target::Limit(1.5)),
    ];
    if !lab.github_description().exists() {
        println!("  GitHub's description is missing: run benches/install-peers.");
        return Ok(rows);
    }
    let mut contenders = vec![Contender::Zeromcp, Contender::FastMcp];
    contenders.retain(|contender| lab.has(*contender));
    let medians = interleave(lab.rounds, &contenders, async |it| listing(it, lab).await).await?;
    let [time, memory] = Row::each(
        &medians,
        [("Launch to GitHub's list", Unit::Milliseconds), ("Peak memory", Unit::Megabytes)],
    );
    rows.extend([
        time.aiming(Target::AtMost(0.25, Contender::FastMcp)),
        memory.aiming(Target::Limit(150e6)),
    ]);

    let [usual, slowest] =
        interleave(lab.rounds, &["neighbour"], async |_| neighbour(lab).await).await?[0].1;
    rows.push(
        Row::alone("A neighbour's call meanwhile, median", Unit::Milliseconds, usual)
            .aiming(Target::Limit(0.005)),
    );
    rows.push(Row::alone("  slowest", Unit::Milliseconds, slowest));
    Ok(rows)
}

fn github(lab: &Lab) -> Value {
    json!({ "openapi": lab.github_description(), "url": "http://127.0.0.1:9" })
}

async fn calls(lab: &Lab) -> Result<[f64; 2]> {
    let origin = format!("http://{}", lab.http_upstream);
    let servers = json!({ "api": { "openapi": "api.json", "url": origin }, "mcp": { "url": format!("{origin}/mcp") } });
    let setup = Setup::of_zeromcp(lab, &json!({ "mcpServers": servers }))?;
    let echo = json!({ "operationId": "echo", "parameters": [{ "name": "text", "in": "query" }] });
    setup.write(
        "api.json",
        &json!({ "openapi": "3.1.0", "paths": { "/echo": { "get": echo } } }).to_string(),
    )?;
    setup
        .run(async |client, _| {
            Ok([
                load::latency(client, "api__echo").await?,
                load::latency(client, "mcp__echo").await?,
            ])
        })
        .await
}

async fn listing(contender: Contender, lab: &Lab) -> Result<[f64; 2]> {
    let setup = if contender == Contender::Zeromcp {
        Setup::of_zeromcp(lab, &json!({ "mcpServers": { "github": github(lab) } }))?
    } else {
        let setup = Setup::new(
            lab.program(contender),
            &["api.py", &lab.github_description().to_string_lossy()],
        )?;
        setup.write("api.py", include_str!("../peers/fastmcp_openapi.py"))?;
        setup
    };
    setup
        .run(async |client, gateway| {
            let list = client.list_tools().await?;
            list.result.expect_count(GITHUB_OPERATIONS)?;
            Ok([(list.arrived - gateway.launched).as_secs_f64(), gateway.peak_memory()?])
        })
        .await
}

/// The calls go on for longer than GitHub's description takes to be read and merged.
async fn neighbour(lab: &Lab) -> Result<[f64; 2]> {
    let servers = json!({ "healthy": lab.upstream(&[]), "github": github(lab) });
    let setup = Setup::of_zeromcp(lab, &json!({ "mcpServers": servers, "startup_wait": 1 }))?;
    setup
        .run(async |client, _| {
            load::echo(client, "healthy__echo").await?;
            latencies(client, CALLS, PAUSE).await
        })
        .await
}
