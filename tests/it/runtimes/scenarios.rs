//! One table of scenarios, which every runtime has to pass.

use serde_json::json;

use super::{Bench, Runtime};
use crate::shaping::{allowing, attended, call_answering, calls_of};
use crate::support::{Era, assert_has, eventually};

macro_rules! table {
    ($($scenario:ident),*) => {
        table!(@on embedded, Embedded, cfg(test), $($scenario),*);
        table!(@on node, Node, ignore = "it needs Node", $($scenario),*);
        table!(@on python, Python, ignore = "it needs Python", $($scenario),*);
        table!(@on blocking_python, BlockingPython, ignore = "it needs Python", $($scenario),*);
    };
    (@on $module:ident, $runtime:ident, $mark:meta, $($scenario:ident),*) => {
        mod $module {
            $(#[test] #[$mark] fn $scenario() { super::$scenario(&super::Bench::new(super::Runtime::$runtime)); })*
        }
    };
}

table!(
    wrap,
    compose,
    confirm,
    progress,
    cancel,
    time_out,
    crash,
    reload,
    long_integers,
    checks,
    errors,
    printing,
    facts
);

fn wrap(bench: &Bench) {
    let bodies = [
        "return ctx.next({ ...args, sql: 'safe' })",
        "return await ctx.next({**args, 'sql': 'safe'})",
    ];
    bench.tool("db/query", &json!({}), bodies);
    let client = bench.project.serve();
    assert_eq!(
        client.call("db__query", json!({ "database": "é" })).text(),
        r#"query {"database":"é","sql":"safe"}"#
    );
    assert_has(client.call("db__query", json!({})).failure(), "Missing required field: database");
    assert_has(
        client.call_raw("db__query", r#"{"database":"a","database":"b"}"#).failure(),
        "could misread",
    );
    assert_eq!(calls_of(&bench.mock).len(), 1);
}

fn compose(bench: &Bench) {
    bench
        .mock
        .tool("sum", |call| call.text("[1, 2]"))
        .list("resources", [json!({ "uri": "db://a", "name": "a" })]);
    bench.tool("all", &json!({}), [
        "return [await ctx.data('db__sum'), (await ctx.call('db__ping')).content[0].text, (await ctx.read('db://a')).contents[0].text]",
        "return [await ctx.data('db__sum'), (await ctx.call('db__ping'))['content'][0]['text'], (await ctx.read('db://a'))['contents'][0]['text']]",
    ]);
    assert_eq!(
        bench.project.serve().call("all", json!({})).text(),
        r#"[[1,2],"ping {}","contents"]"#
    );
}

fn confirm(bench: &Bench) {
    bench.tool("ask", &json!({}), [
        "return [await ctx.confirm('Sure?'), (await ctx.elicit('Who?', { name: 'string' })).action]",
        "return [await ctx.confirm('Sure?'), (await ctx.elicit('Who?', {'name': 'string'}))['action']]",
    ]);
    for (era, allow) in [(Era::Legacy, true), (Era::Modern, false)] {
        let (reply, questions) =
            call_answering(&attended(&bench.project, era), ("ask", &json!({})), &allowing(allow));
        assert_eq!(
            (reply.text(), &questions[0]["message"]),
            (&*format!(r#"[{allow},"accept"]"#), &json!("Sure?"))
        );
    }
}

fn progress(bench: &Bench) {
    bench.tool(
        "work",
        &json!({}),
        ["ctx.progress(1, 2, 'half'); return 'done'", "ctx.progress(1, 2, 'half')\nreturn 'done'"],
    );
    let client = bench.project.serve();
    assert_eq!(
        client
            .request("tools/call", json!({ "name": "work", "_meta": { "progressToken": "p" } }))
            .text(),
        "done"
    );
    let expected = json!({ "progressToken": "p", "progress": 1, "total": 2, "message": "half" });
    assert_eq!(client.wait_for("notifications/progress")["params"], expected);
}

fn cancel(bench: &Bench) {
    bench.mock.held("slow");
    bench.tool("wait", &json!({}), [
        "ctx.signal.onabort = () => console.log('told'); return ctx.call('db__slow')",
        "try: return await ctx.call('db__slow')\nfinally: print('told' if ctx.cancelled else '')",
    ]);
    let client = bench.project.serve();
    let id = client.start_call("wait", json!({}));
    let held = bench.mock.wait_for("tools/call");
    client.cancel(&id);
    held.wait_until_cancelled();
    client.wait_log("told");
}

fn time_out(bench: &Bench) {
    let fields = json!({ "permissions": { "execute_timeout": 700 } });
    bench.tool(
        "spin",
        &fields,
        ["while (args.spin); return 'ok'", "while args: pass\nreturn 'ok'"],
    );
    let client = bench.project.serve();
    assert_has(client.call("spin", json!({ "spin": true })).failure(), "timed out after 700 ms");
    assert_eq!(client.call("spin", json!({})).text(), "ok");
}

fn crash(bench: &Bench) {
    let dies = match bench.runtime {
        Runtime::Embedded => "for (const all = []; args.die; ) all.push(new ArrayBuffer(1 << 25));",
        _ => "if (args.die) process.exit(3);",
    };
    bench.tool(
        "frail",
        &json!({}),
        [&format!("{dies} return 'ok'"), "if args: os._exit(3)\nreturn 'ok'"],
    );
    let client = bench.project.serve();
    let why =
        if bench.runtime == Runtime::Embedded { "out of memory" } else { "exited with code 3" };
    assert_has(client.call("frail", json!({ "die": true })).failure(), why);
    assert_eq!(client.call("frail", json!({})).text(), "ok");
}

fn reload(bench: &Bench) {
    let helper = |text: &str| {
        bench
            .project
            .file("tools/_word.mjs", format!("export const word = '{text}'"))
            .file("tools/_word.py", format!("word = '{text}'"));
    };
    helper("one");
    bench.tool("say", &json!({}), ["return 'first'", "return 'first'"]);
    let client = bench.project.serve();
    let wait_for = |text| eventually(text, || client.call("say", json!({})).raw.contains(text));
    wait_for("first");
    let (file, import) = match bench.runtime.key() {
        "python" => ("tools/say.py", "from _word import word\ndef execute(args, ctx): return word"),
        _ => (
            "tools/say.mjs",
            "import { word } from './_word.mjs'; export default { execute: () => word }",
        ),
    };
    bench.project.file(file, import);
    wait_for("one");
    helper("two");
    wait_for("two");
}

fn long_integers(bench: &Bench) {
    const ODD: &str =
        r#"{"id":12345678901234567891,"price":1.10,"name":"\u00e9\ud800","big":1e18}"#;
    bench.mock.tool("odd", |call| {
        call.reply_raw(format!(
            r#"{{"content":[],"structuredContent":{}}}"#,
            ODD.replace(r"\ud800", "")
        ));
    });
    bench.tool("db/odd", &json!({}), ["return ctx.next(args)", "return await ctx.next(args)"]);
    bench.tool(
        "add",
        &json!({}),
        [
            "return { id: args.id + 1n, name: args.name }",
            "return {'id': args['id'] + 1, 'name': args['name']}",
        ],
    );
    let (client, plain) = (bench.project.serve(), ODD.replace(r"\ud800", ""));
    assert_eq!(client.call_raw("db__odd", &plain).raw_at(&["result", "structuredContent"]), plain);
    assert_has(&bench.mock.wait_for("tools/call").raw, &plain);
    assert_eq!(
        client.call_raw("add", ODD).text(),
        r#"{"id":12345678901234567892,"name":"é\ud800"}"#
    );
}

fn checks(bench: &Bench) {
    let fields = json!({ "input": { "n": { "type": "integer", "default": 2 } }, "outputSchema": { "type": "object", "properties": { "n": { "maximum": 5 } } } });
    bench.tool("same", &fields, ["return args", "return args"]);
    let client = bench.project.serve();
    assert_eq!(client.call("same", json!({})).result()["structuredContent"], json!({ "n": 2 }));
    assert_has(client.call("same", json!({ "n": "x" })).failure(), "Invalid arguments");
    assert_has(client.call("same", json!({ "n": 9 })).failure(), "does not match its outputSchema");
}

fn errors(bench: &Bench) {
    let throws = bench.tool(
        "throws",
        &json!({}),
        ["throw new Error('no luck')", "raise ValueError('no luck')"],
    );
    let unknown = bench.tool(
        "unknown",
        &json!({}),
        ["await ctx.call('nothing')", "await ctx.call('nothing')"],
    );
    let broken = bench.tool("db/drop", &json!({}), ["return = 1", "return = 1"]);
    let client = bench.project.serve();
    assert_has(
        client.call("throws", json!({})).failure(),
        &format!("Error: no luck\n    at {throws}:3"),
    );
    assert_has(client.call("unknown", json!({})).failure(), &format!("at {unknown}:3"));
    assert_has(client.call("db__drop", json!({})).failure(), &format!("{broken}:3: SyntaxError"));
    assert!(calls_of(&bench.mock).is_empty());
}

fn printing(bench: &Bench) {
    bench.tool(
        "noisy",
        &json!({}),
        [
            "console.log('{\"id\":1} noise'); return 'ok'",
            "print('{\"id\":1} noise')\nos.system('echo child')\nreturn 'ok'",
        ],
    );
    let client = bench.project.serve();
    assert_eq!(client.call("noisy", json!({})).text(), "ok");
    assert_has(&client.wait_log("noise"), "[tools/noisy.");
}

fn facts(bench: &Bench) {
    bench.tool(
        "db/ping",
        &json!({}),
        ["return [ctx.tool, ctx.caller.name]", "return [ctx.tool, ctx.caller.name]"],
    );
    let expected = r#"[{"name":"db__ping","server":"db","annotations":{}},"stdio"]"#;
    assert_eq!(bench.project.serve().call("db__ping", json!({})).text(), expected);
}
