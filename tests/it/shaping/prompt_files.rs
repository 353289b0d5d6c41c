//! Prompts in Markdown.

use serde_json::json;

use crate::support::{Project, assert_has};

#[test]
fn the_first_line_describes_it_and_each_placeholder_is_an_argument() {
    let clean = "# Review a file\n\nReview {{file}} for {{ goal }}. Start with {{file}}.\n";
    let with_front = "---\ndescription: \"Review a file\"\n---\nReview {{file}} for {{goal}}. Start with {{file}}.";
    for text in [clean, &format!("\u{feff}{}", clean.replace('\n', "\r\n")), with_front] {
        let project = Project::with_config(json!({ "prompts": "prompts" }));
        project.file("prompts/review.md", text);
        let listed = project.run(["list", "--prompts", "--json"]).success().json();
        let arguments =
            json!([{ "name": "file", "required": true }, { "name": "goal", "required": true }]);
        assert_eq!(
            (&listed["prompts"][0]["description"], &listed["prompts"][0]["arguments"]),
            (&json!("Review a file"), &arguments)
        );
        let filled = project.run(["prompt", "review", "file={{goal}}", "goal=$1"]).success().stdout;
        assert_eq!(filled, "Review {{goal}} for $1. Start with {{goal}}.\n");
        assert_has(
            &project.run(["prompt", "review", "file=a"]).exits(1).stderr,
            "Missing required argument: goal",
        );
    }
}

#[test]
fn a_first_line_that_the_prompt_needs_stays_in_it() {
    let project = Project::with_config(json!({ "prompts": "prompts" }));
    project
        .file("prompts/one.md", "Be brief.\n")
        .file("prompts/two.md", "Fix {{bug}}.\nAdd a test.");
    assert_eq!(project.run(["prompt", "one"]).success().stdout, "Be brief.\n");
    assert_eq!(project.run(["prompt", "two", "bug=it"]).success().stdout, "Fix it.\nAdd a test.\n");
}
