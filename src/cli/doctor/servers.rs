//! Each server's variables, command, connection and login.

use http::StatusCode;
use url::Url;

use super::Finding;
use crate::cli::survey::Survey;
use crate::cli::terminal::count;
use crate::config::{Endpoint, ServerEntry};
use crate::protocol::Kind;
use crate::registry::Pins;
use crate::rpc::RequestError;
use crate::services::Services;
use crate::upstream::{Account, Standing, find_command};

pub(super) async fn check(survey: &Survey, services: &Services) -> Vec<Finding> {
    let mut findings = Vec::new();
    let registry = &survey.snapshot.registry;
    for (entry, status) in survey.snapshot.config.servers.iter().zip(&survey.servers) {
        let name = &entry.name;
        let label = format!("{name}{}", entry.layer.mark());
        match (&status.error, &status.catalog, &entry.connection.endpoint) {
            (Some(why), _, endpoint) => {
                findings.push(failed(&label, why, endpoint.as_ref().ok(), status.cause.as_ref()));
            }
            (None, Some(_), Ok(endpoint)) => {
                let tools = registry.tool_count(name);
                let unpinned = registry.unpinned(Kind::Tool).iter().filter(|it| it.is_from(name));
                findings.push(match unpinned.count() {
                    0 => connected(entry, endpoint, tools, services).await,
                    more => {
                        let (tools, lock) = (count(tools, "tool"), Pins::FILE_NAME);
                        let what = format!("{label}: {tools}, and {more} that {lock} withholds");
                        Finding::warning(what, Pins::HOW_TO_ACCEPT)
                    }
                });
            }
            _ => findings.push(Finding::Fine(format!("{label}: {}", status.state))),
        }
    }
    findings
}

async fn connected(
    entry: &ServerEntry,
    endpoint: &Endpoint,
    tools: usize,
    services: &Services,
) -> Finding {
    let (name, mark) = (&entry.name, entry.layer.mark());
    let detail = match endpoint {
        Endpoint::Stdio(launch) => find_command(launch, &services.launcher)
            .await
            .ok()
            .map(|found| format!(", from {}", found.file.display())),
        Endpoint::Http(http) => {
            match Account::of(name, http, services).map(|it| (it.standing(), it)) {
                Some((Ok(Standing::LoggedIn { issuer }), _)) => {
                    Some(format!(", logged in at {issuer}"))
                }
                Some((Err(why), account)) => {
                    let fix = format!("run `{}`", account.command("logout"));
                    return Finding::warning(format_args!("{name}: {why:#}"), fix);
                }
                _ => None,
            }
        }
    };
    Finding::Fine(format!("{name}{mark}: {}{}", count(tools, "tool"), detail.unwrap_or_default()))
}

fn failed(
    label: &str,
    why: &str,
    endpoint: Option<&Endpoint>,
    cause: Option<&RequestError>,
) -> Finding {
    let what = format!("{label}: {why}");
    match (endpoint, cause) {
        // A server that takes a plain token answers just as one that uses OAuth does.
        (_, Some(RequestError::NeedsLogin { reason, command })) => Finding::error(
            format_args!("{label}: {reason}"),
            format_args!(r#"run `{command}`, or if it takes a token, give that in "auth""#),
        ),
        (None, _) | (_, Some(RequestError::Refused(_))) => {
            Finding::error(what, r#"mend that, or leave the server out with "disabled": true"#)
        }
        (Some(Endpoint::Http(http)), _) if http.openapi.is_some() => Finding::error(
            what,
            r#"check that "openapi" leads to the description, and "url" to the API"#,
        ),
        (Some(Endpoint::Http(http)), _) => Finding::error(what, http_fix(&http.url, cause)),
        (Some(Endpoint::Stdio(launch)), _) => {
            let folder = launch.cwd.display();
            Finding::error(what, format_args!("run its command in {folder} to see what it needs"))
        }
    }
}

fn http_fix(url: &Url, cause: Option<&RequestError>) -> &'static str {
    match cause {
        Some(RequestError::Status(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _)) => {
            r#"it wants other credentials: check the token in its "headers", "auth" or "url""#
        }
        Some(RequestError::Status(StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED, _)) => {
            if url.path().ends_with("/mcp") {
                r#"it is running, but has no MCP there: check the port and the path in "url""#
            } else {
                r#"it is running, but has no MCP there: most servers' "url" ends in /mcp"#
            }
        }
        _ => r#"check that it is running, and that "url" is right"#,
    }
}
