//! Stopping an endpoint.
#![cfg(unix)]

use std::net::TcpStream;

use serde_json::json;

use super::{call, enter, project_of, request, serve};
use crate::support::{Era, Mock, Visitor, eventually};

fn terminate(front: &Visitor) {
    use rustix::process::{Pid, Signal, kill_process};
    kill_process(Pid::from_raw(front.pid().cast_signed()).unwrap(), Signal::TERM).unwrap();
}

fn wait_until_closed(front: &Visitor) {
    eventually("connections are refused", || TcpStream::connect(front.url.authority()).is_err());
}

#[test]
fn sigterm_lets_calls_finish_and_ends_what_never_would() {
    let up = Mock::stdio().held("wait");
    let project = project_of(&up, &json!({}));
    let front = serve(&project).listen();
    let clients = Era::BOTH.map(|era| front.client(era));
    let ids = clients.each_ref().map(|client| client.start_call("up__wait", json!({})));
    let running = [0, 1].map(|index| up.wait_for_nth(index, "tools/call"));
    let standing = enter(&front, Era::Legacy).get();
    let listening =
        front.post(request(Era::Modern, "subscriptions/listen", json!({ "notifications": {} })));
    let _silent = TcpStream::connect(front.url.authority()).unwrap();

    terminate(&front);
    assert!(!standing.text().contains("data:"));
    listening.message(200).result();
    wait_until_closed(&front);

    for call in &running {
        call.text("finished");
    }
    for (client, id) in clients.iter().zip(&ids) {
        assert_eq!(client.reply_to(id).text(), "finished");
    }
    front.wait().success();
    eventually("the child exits", || !up.child(0).is_connected());
}

#[test]
fn a_second_signal_cancels_the_calls_in_flight_and_answers_them() {
    let up = Mock::stdio().tool("wait", |call| call.progress(1));
    let project = project_of(&up, &json!({}));
    let front = serve(&project).listen();
    let waiting = front.post(call(Era::Modern, "up__wait"));

    terminate(&front);
    wait_until_closed(&front);
    terminate(&front);
    assert!(!front.wait().success().stderr.contains("were not enough"));
    assert!(waiting.message(200).error(-32603).contains("its outcome is unknown"));
    eventually("the child exits", || !up.child(0).is_connected());
}

#[test]
fn an_endpoint_outlives_its_terminal() {
    use rustix::process::{Pid, Signal, kill_process};

    let up = Mock::stdio().tools(["echo"]);
    let project = project_of(&up, &json!({}));
    let front = serve(&project).listen();
    kill_process(Pid::from_raw(front.pid().cast_signed()).unwrap(), Signal::HUP).unwrap();
    for era in Era::BOTH {
        assert_eq!(front.client(era).call("up__echo", json!({})).text(), "echo {}");
    }
}
