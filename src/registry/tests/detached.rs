//! A tool is never served bare because its wrapper has lost its name.

use super::{Kind, Registry, Setup, listed, route, whole};
use crate::config::Folder;
use crate::registry::{Target, Warning};

const COMPLETE: &str = r#"{"description":"Mine","inputSchema":{"type":"object"}}"#;

/// The tool `create` of the server `a`, and the file `guards/a/create.js` over it.
fn guarded(definition: &str) -> Setup {
    let mut setup = Setup::new();
    setup.config.local.tools = vec![Folder::at("guards".into())];
    setup.tools("a", &["create"]);
    setup.file("guards/a/create.js", definition).path = vec!["a".into(), "create".into()];
    setup
}

/// What answers the calls of the server's `create`, under whichever name it is listed.
fn answerer(registry: &Registry, server: &str) -> &'static str {
    let mut tools = registry.entries(Kind::Tool).iter();
    match &tools.find(|tool| tool.is_from(server)).unwrap().target {
        Target::Local { item, .. } if item.refusal.is_some() => "a refusal",
        Target::Local { .. } => "the wrapper",
        _ => "the server",
    }
}

const EDITS: [fn(&mut Setup); 6] = [
    |setup| _ = setup.remotes[0].exposure.rename.insert("create".into(), "open".into()),
    |setup| setup.remotes[0].exposure.prefix = "gh".into(),
    |setup| setup.remotes[0].exposure.prefix.clear(),
    // `namespacing` changes the first part of a file's path.
    |setup| setup.locals[0].path[0] = "gh".into(),
    |setup| {
        setup.config.local.tools[0].prefix = Some("team".into());
        setup.locals[0].path.insert(0, "team".into());
    },
    |setup| {
        setup.locals[0].path = vec!["a__create".into()];
        setup.config.naming.separator = ".".into();
    },
];

#[test]
fn an_edit_that_parts_a_tool_from_its_wrapper_makes_its_calls_fail() {
    for (index, edit) in EDITS.into_iter().enumerate() {
        let mut setup = guarded("{}");
        let before = setup.build();
        assert_eq!(answerer(&before, "a"), "the wrapper");
        edit(&mut setup);
        for registry in [setup.build(), setup.rebuild(&before)] {
            assert_eq!(answerer(&registry, "a"), "a refusal", "edit {index}");
            assert!(matches!(registry.warnings(), [Warning::DetachedWrapper { .. }]));
        }
        let refusing = setup.rebuild(&before);
        assert_eq!(answerer(&guarded("{}").rebuild(&refusing), "a"), "the wrapper");
        setup.locals.clear();
        assert_eq!(answerer(&setup.rebuild(&refusing), "a"), "the server");
    }
}

#[test]
fn a_broken_wrapper_counts_and_a_rewording_does_not() {
    for (refusal, expected) in [(Some("broken".into()), "a refusal"), (None, "the server")] {
        let mut setup = guarded("{}");
        (setup.locals[0].executes, setup.locals[0].refusal) = (false, refusal);
        EDITS[0](&mut setup);
        assert_eq!(answerer(&setup.build(), "a"), expected);
    }
}

#[test]
fn a_complete_file_is_a_tool_of_its_own_unless_it_was_seen_to_wrap() {
    for edit in EDITS {
        let mut setup = guarded(COMPLETE);
        let before = setup.build();
        edit(&mut setup);
        assert_eq!(answerer(&setup.rebuild(&before), "a"), "a refusal");
        let fresh = setup.build();
        assert_eq!(answerer(&fresh, "a"), "the server");
        assert!(matches!(fresh.warnings(), [Warning::PossibleWrapper { .. }]));
    }
}

#[test]
fn a_wrapper_is_remembered_while_its_server_is_down_or_renamed() {
    let mut setup = guarded("{}");
    let mut registry = setup.build();
    setup.remotes[0].name = "b".into();
    setup.remotes[0].exposure.prefix = "b".into();
    for down in [vec!["b"], Vec::new()] {
        setup.down = down;
        registry = setup.rebuild(&registry);
    }
    assert_eq!(answerer(&registry, "b"), "a refusal");
}

#[test]
fn a_rewording_does_not_push_a_wrapper_aside() {
    let mut setup = guarded("{}");
    setup.file("a__create", r#"{"description":"Mine"}"#).executes = false;
    setup.locals.reverse();
    assert_eq!(answerer(&setup.build(), "a"), "a refusal");
}

#[test]
fn the_order_in_which_servers_come_up_lays_no_tool_bare() {
    let mut setup = Setup::new();
    for server in ["a", "b"] {
        setup.tools(server, &["create"]).prefix.clear();
    }
    let hashed = listed(whole(&setup.build()), Kind::Tool).remove(1);
    setup.file("create", "{}");
    let both = setup.build();
    assert_eq!([answerer(&both, "a"), answerer(&both, "b")], ["the wrapper", "the server"]);
    setup.down = vec!["a"];
    assert_eq!(route(whole(&setup.rebuild(&both)), &hashed), "b: create");

    let early = setup.build();
    setup.down.clear();
    assert_eq!(answerer(&setup.rebuild(&early), "a"), "a refusal");

    setup.locals[0].path = vec![hashed];
    setup.down = vec!["a"];
    assert_eq!(answerer(&setup.build(), "b"), "a refusal");
}
