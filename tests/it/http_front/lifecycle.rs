//! Starting an endpoint.

use std::net::TcpListener;

use serde_json::json;

use super::{call, serve};
use crate::support::{Era, Mock, Project};

#[test]
fn stdio_and_http_share_the_servers() {
    let up = Mock::stdio().tools(["echo"]);
    let transport = json!([{ "type": "stdio" }, { "type": "http", "port": 0 }]);
    let project =
        Project::with_config(json!({ "mcpServers": { "up": up.entry() }, "transport": transport }));
    let front = serve(&project).listen();
    assert!(front.url.as_str().starts_with("http://127.0.0.1:"));

    front.write(format!("{}\n", call(Era::Modern, "up__echo")));
    assert_eq!(front.stdout.take("the reply", |it| it.answers(&json!(1))).text(), "echo {}");
    assert_eq!(front.client(Era::Legacy).call("up__echo", json!({})).text(), "echo {}");
    assert_eq!(up.children().len(), 1);
    front.finish().success();
}

#[test]
fn a_port_that_is_taken_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let output = Project::new().run(["serve", "--http", &address]).exits(1);
    assert!(output.stderr.contains(&format!("cannot listen on {address}")), "{output}");
}
