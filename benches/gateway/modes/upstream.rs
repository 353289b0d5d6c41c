//! The upstream server's two transports. It speaks the legacy era, as every contender does.

use std::io::{BufRead, BufReader, BufWriter, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use bytes::{Buf, Bytes};
use http::header::CONTENT_TYPE;
use http::{Method, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode_str;
use tokio::net::TcpListener;

use super::answers::{Answers, Request};
use super::standard_streams;

const SESSION: &str = "mcp-session-id";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Serve HTTP here, instead of stdio
    #[arg(long)]
    listen: Option<SocketAddr>,

    /// Reply over HTTP with event streams, instead of plain JSON
    #[arg(long)]
    events: bool,

    /// How many tools to list
    #[arg(long, default_value_t = 2)]
    tools: usize,

    /// Seconds to wait before serving
    #[arg(long, default_value_t = 0)]
    delay: u64,

    /// List the one tool in this file, in place of the usual ones
    #[arg(long)]
    tool: Option<PathBuf>,

    /// On stdio, answer no call
    #[arg(long)]
    hung: bool,

    /// On stdio, once it has been called, change the list again after each reply
    #[arg(long)]
    fickle: bool,
}

pub(super) fn run(args: &Args) -> Result<()> {
    std::thread::sleep(Duration::from_secs(args.delay));
    let answers = match &args.tool {
        Some(file) => Answers::listing(&std::fs::read_to_string(file)?),
        None => Answers::new(args.tools),
    };
    match args.listen {
        Some(address) => crate::block_on(serve_http(address, Arc::new(answers), args.events)),
        None => serve_stdio(answers, args),
    }
}

/// Flushes only when no request is waiting, so that the replies to one read share one write.
fn serve_stdio(mut answers: Answers, args: &Args) -> Result<()> {
    let (input, output) = standard_streams()?;
    let (mut input, mut output) = (BufReader::new(input), BufWriter::new(output));
    let (mut line, mut other_answers) = (Vec::new(), None);
    while input.read_until(b'\n', &mut line)? > 0 {
        let request = Request::parse(&line)?;
        let is_call = request.method == "tools/call";
        if let Some(reply) = answers.to(&request).filter(|_| !(is_call && args.hung)) {
            output.write_all(reply.first_ref())?;
            output.write_all(reply.last_ref())?;
        }
        if args.fickle && (is_call || other_answers.is_some()) {
            let other = other_answers.get_or_insert_with(|| Answers::new(args.tools + 1));
            std::mem::swap(&mut answers, other);
            writeln!(output, r#"{{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}}"#)?;
        }
        if input.buffer().is_empty() {
            output.flush()?;
        }
        line.clear();
    }
    Ok(())
}

async fn serve_http(address: SocketAddr, answers: Arc<Answers>, events: bool) -> Result<()> {
    let listener = TcpListener::bind(address).await?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let answers = answers.clone();
        let service = service_fn(move |request| respond(request, answers.clone(), events));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

async fn respond(
    request: http::Request<Incoming>,
    answers: Arc<Answers>,
    events: bool,
) -> Result<Response<Full<Box<dyn Buf + Send>>>> {
    let bare = |status| Ok(Response::builder().status(status).body(Full::default())?);
    let (head, body) = request.into_parts();
    // This is its one operation as a REST API.
    if let Some(text) = head.uri.query().and_then(|query| query.strip_prefix("text=")) {
        let text = Bytes::from(percent_decode_str(text).collect::<Vec<_>>());
        return Ok(Response::new(Full::new(Box::new(text) as _)));
    }
    if head.method != Method::POST {
        return bare(StatusCode::METHOD_NOT_ALLOWED);
    }
    let body = body.collect().await?.to_bytes();
    let request = Request::parse(&body)?;
    let (content_type, before, after): (_, &[u8], &[u8]) = if events {
        ("text/event-stream", b"event: message\ndata: ", b"\n")
    } else {
        ("application/json", b"", b"")
    };
    let response = Response::builder().header(CONTENT_TYPE, content_type);
    let response = match request.method {
        "initialize" => response.header(SESSION, "the-only-session"),
        _ if head.headers.contains_key(SESSION) => response,
        _ => response.status(StatusCode::BAD_REQUEST),
    };
    match answers.to(&request) {
        Some(reply) => {
            Ok(response.body(Full::new(Box::new(before.chain(reply).chain(after)) as _))?)
        }
        None => bare(StatusCode::ACCEPTED),
    }
}
