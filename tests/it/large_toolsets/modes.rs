//! What each mode lists, and what searching and running code give back.

use serde_json::{Value, json};

use super::{META_TOOLS, definition, project, search, shop};
use crate::support::{Era, Mock, Project};

#[test]
fn search_mode_lists_three_tools_and_always_list() {
    let shop = shop();
    let project = project(&shop, json!({ "mode": "search", "always_list": ["*refund"] }));
    for era in Era::BOTH {
        let client = project.serve_as(era);
        assert_eq!(client.tool_names(), [&META_TOOLS[..], &["shop__refund"]].concat());
        let tools = client.tools();
        assert!(tools[0]["description"].as_str().unwrap().ends_with("Servers on hand: shop."));
        let read_only = tools.iter().map(|tool| tool["annotations"]["readOnlyHint"] == true);
        assert_eq!(read_only.collect::<Vec<_>>(), [true, false, true, false]);
        assert_eq!(
            client.call("shop__wipe", json!({})).text(),
            "wipe {}",
            "unlisted is not hidden"
        );
        client.call("run_code", json!({ "code": "return 1" })).error(-32602);
    }
}

#[test]
fn a_profile_has_a_mode_of_its_own() {
    let shop = shop();
    let project = project(&shop, json!({ "profiles": { "coder": { "mode": "code" } } }));
    let coder = project.zeromcp(["serve", "--profile", "coder"]).client(Era::Legacy);
    assert_eq!(coder.tool_names(), [&META_TOOLS[..], &["run_code"]].concat());
    let plain = project.serve();
    assert_eq!(plain.tool_names().len(), 3);
    plain.call("search_tools", json!({ "query": "order" })).error(-32602);
}

#[test]
fn search_tools_gives_schemas_as_text_and_as_structure() {
    let shop = shop();
    let project = project(&shop, json!({ "mode": "search" }));
    let client = project.serve();
    let reply = client.call("search_tools", json!({ "query": "refunding orders", "limit": 1 }));
    let more = json!([
        { "name": "shop__list_orders", "summary": "List a customer's orders" },
        { "name": "shop__wipe", "summary": "Erase every order" },
    ]);
    let best = definition("shop__refund", "Give the money for an order back", false);
    let expected = json!({ "tools": [best], "more": more });
    assert_eq!(reply.result()["structuredContent"], expected);
    assert_eq!(reply.text(), expected.to_string());
    assert_eq!(search(&client, "shop__wipe")[0], "shop__wipe");
    assert!(client.call("search_tools", json!({})).failure().contains("query"));
    assert!(
        client
            .call("search_tools", json!({ "query": "a", "limit": -1 }))
            .failure()
            .contains("limit")
    );
}

#[test]
fn the_index_follows_the_servers_list() {
    let shop = shop();
    let project = project(&shop, json!({ "mode": "search", "always_list": ["*ship"] }));
    let client = project.serve();
    assert_eq!(search(&client, "erase parcel"), ["shop__wipe"]);
    shop.list("tools", [definition("ship", "Send a parcel", false)]);
    shop.announce("notifications/tools/list_changed", json!({}));
    client.wait_for_tools(&[&META_TOOLS[..], &["shop__ship"]].concat());
    assert_eq!(search(&client, "erase parcel"), ["shop__ship"]);
}

#[test]
fn code_searches_and_calls_and_only_what_it_returns_comes_back() {
    let shop = shop().tool("list_orders", |call| {
        call.text((0..1000).map(|id| json!({ "id": id, "note": "bulky" })).collect::<Value>());
    });
    let project = project(&shop, json!({ "mode": "code" }));
    let code = "const [{ name }] = await search('list orders');
        const orders = JSON.parse((await call(name, {})).content[0].text);
        console.log('used', name);
        return `${orders.length} orders`;";
    let reply = project.serve().call("run_code", json!({ "code": code }));
    let whole = reply.result().to_string();
    assert!(whole.contains("1000 orders") && whole.contains("used shop__list_orders"), "{whole}");
    assert!(!whole.contains("bulky"));
}

#[test]
fn the_manuals_code_runs() {
    let manual = include_str!("../../../docs/large-toolsets.md");
    let code = manual.split("```").find_map(|block| block.strip_prefix("js\n")).unwrap();
    let issues = json!([{ "title": "A crash" }, { "title": "A typo" }]);
    let tracker = Mock::stdio().tool("list_issues", move |call| call.text(&issues));
    let config = json!({ "mode": "code", "mcpServers": { "tracker": tracker.entry() } });
    let project = Project::with_config(config);
    assert_eq!(project.serve().call("run_code", json!({ "code": code })).text(), "1");
}

#[test]
fn list_says_what_the_mode_saves() {
    let many = (0..200).map(|index| definition(&format!("t{index}"), &"word ".repeat(40), false));
    let server = Mock::stdio().list("tools", many);
    let last_line = |settings| {
        project(&server, settings).run(["list"]).success().stdout.lines().last().unwrap().to_owned()
    };
    insta::assert_snapshot!(last_line(json!({ "mode": "search" })), @"Search mode lists 3 tools in ~435 tokens, which saves ~16k tokens (97%).");
    assert!(last_line(json!({})).contains(r#""mode": "search""#));
}

#[test]
fn a_search_with_no_match_keeps_its_shape_and_says_what_to_try() {
    let shop = shop();
    let project = project(&shop, json!({ "mode": "search" }));
    let client = project.serve();
    let reply = client.call("search_tools", json!({ "query": "weather" }));
    assert_eq!(reply.text(), r#"{"tools":[],"more":[]}"#);
    assert_eq!(reply.result()["structuredContent"], json!({ "tools": [], "more": [] }));
    assert!(reply.result()["content"][1]["text"].as_str().unwrap().contains("search again"));
    let reply = client.call("search_tools", json!({ "query": "refund" }));
    assert_eq!(reply.result()["content"].as_array().unwrap().len(), 1);
}
