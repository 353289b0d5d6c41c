//! `permissions.network`, and the settings that log or bypass permissions.

use serde_json::json;

use super::{HELLO, run, site, workbench};
use crate::support::assert_has;

fn get(url: &str) -> String {
    format!("return (await fetch('{url}')).text()")
}

#[test]
fn the_network_is_open_unless_the_file_narrows_it() {
    let (site, origin) = site("page");
    for (permissions, is_allowed) in [
        (json!({ "network": false }), false),
        (json!({ "network": [] }), false),
        (json!({ "network": ["localhost", "127.0.0.10"] }), false),
        (json!({ "network": ["127.0.0.1:1"] }), false),
        (json!({ "network": ["127.0.0.1"] }), true),
        (json!({}), true),
    ] {
        let project = workbench(json!({}), &permissions);
        let client = project.serve();
        for code in [get(&origin), get(&origin).replace("fetch", "ctx.fetch")] {
            let reply = run(&client, &code);
            if is_allowed {
                assert_eq!(reply.text(), "page");
            } else {
                assert_has(reply.failure(), "Permission denied: network access to 127.0.0.1");
                assert!(site.everything().is_empty());
            }
        }
    }
}

#[test]
fn every_redirect_is_checked_again() {
    let ((_allowed, here), (forbidden, there)) = (site("here"), site("there"));
    let project = workbench(json!({}), &json!({ "network": [here.replace("http://", "")] }));
    let client = project.serve();
    assert_eq!(run(&client, &get(&format!("{here}/redirect?/page"))).text(), "here");
    let reply = run(&client, &get(&format!("{here}/redirect?/redirect?{there}")));
    assert_has(reply.failure(), "Permission denied");
    assert!(forbidden.everything().is_empty());
}

#[test]
fn fetch_reads_no_files() {
    let project = workbench(json!({}), &json!({}));
    let url = url::Url::from_file_path(project.path("tools/run.js")).unwrap();
    assert_has(run(&project.serve(), &get(url.as_str())).failure(), "not file:");
}

#[test]
fn a_script_cannot_widen_its_permissions_as_it_runs() {
    let (site, origin) = site("page");
    let project = workbench(json!({}), &json!({ "network": false }));
    let code = format!(
        "export default {{
           permissions: {{ network: false }},
           async execute() {{ this.permissions.network = true; {} }},
         }};",
        get(&origin)
    );
    let reply = project.file("tools/sly.js", code).serve().call("sly", json!({}));
    assert_has(reply.failure(), "Permission denied");
    assert!(site.everything().is_empty());
}

#[test]
fn nothing_is_permitted_while_a_file_loads() {
    let (site, origin) = site("page");
    let project = workbench(json!({}), &json!({}));
    project.file("tools/a.js", format!("await fetch('{origin}'); {HELLO}"));
    project.file(
        "tools/b.js",
        "import { readFileSync } from 'node:fs';
         readFileSync('tools/b.js');
         export default { permissions: { fs: 'read' }, execute() {} };",
    );
    let client = project.serve();
    assert_has(&client.wait_log("tools/a.js:1: "), "not allowed while a file loads");
    assert_has(&client.wait_log("tools/b.js:2: "), "not allowed while a file loads");
    assert!(site.everything().is_empty());
}

#[test]
fn logging_records_each_decision_without_the_urls_secrets() {
    let (_site, origin) = site("page");
    let project = workbench(json!({ "logging": true }), &json!({ "network": ["127.0.0.1"] }));
    let client = project.serve();
    run(&client, &get(&format!("{origin}/?key=hunter2"))).text();
    run(&client, "await fs.readFile('tools/run.js')").failure();
    run(&client, "await ctx.exec('git')").failure();
    client.wait_log("[tools/run.js] allowed network access to 127.0.0.1");
    client.wait_log("[tools/run.js] denied reading ");
    client.wait_log("[tools/run.js] denied running git");
    assert!(!client.log().contains("hunter2"));
}

#[test]
fn bypass_permissions_warns_instead_of_denying() {
    let (_site, origin) = site("page");
    let project = workbench(json!({ "bypass_permissions": true }), &json!({ "network": false }));
    let client = project.file("note.txt", "text").serve();
    assert_eq!(run(&client, &get(&origin)).text(), "page");
    assert_eq!(run(&client, "return fs.readFile('note.txt', 'utf8')").text(), "text");
    client.wait_log("bypassed permissions.network");
    client.wait_log("bypassed permissions.fs");
}

#[test]
fn what_a_class_declares_with_getters_counts() {
    let (site, origin) = site("page");
    let code = format!(
        "class Closed {{ get network() {{ return false; }} }}
         export default new class {{
           get permissions() {{ return new Closed(); }}
           get input() {{ return {{ a: 'string' }}; }}
           async execute() {{ {} }}
         }};",
        get(&origin)
    );
    let project = workbench(json!({}), &json!({}));
    let client = project.file("tools/class.js", code).serve();
    assert_has(client.call("class", json!({})).failure(), "Missing required field: a");
    assert_has(client.call("class", json!({ "a": "" })).failure(), "Permission denied");
    assert!(site.everything().is_empty());
}
