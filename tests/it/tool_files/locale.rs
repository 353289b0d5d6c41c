//! There is no `Intl`, and that never gives a wrong value in silence.

use serde_json::json;

use super::{run, workbench};
use crate::support::{Era, assert_has};

#[test]
fn an_option_that_would_change_the_value_is_refused() {
    let project = workbench(json!({}), &json!({}));
    let client = project.zeromcp(["serve"]).env("TZ", "UTC").client(Era::Legacy);
    for (code, option) in [
        ("new Date(0).toLocaleTimeString('en-US', { timeZone: 'Asia/Tokyo' })", "timeZone"),
        ("new Date(0).toLocaleDateString('en-US', { timeZone: 'America/Lima' })", "timeZone"),
        ("new Date(0).toLocaleString('th', { calendar: 'buddhist' })", "calendar"),
        ("(0.5).toLocaleString('en-US', { style: 'percent' })", "style"),
        ("'a10'.localeCompare('a9', 'en', { numeric: true })", "numeric"),
    ] {
        assert_has(run(&client, code).failure(), &format!("cannot apply the option {option}"));
    }
    let code = "return [new Date(0).toLocaleDateString('en-US', { timeZone: 'UTC' }), 'a'.localeCompare('b')]";
    assert_eq!(run(&client, code).text(), r#"["01/01/1970",-1]"#);
}
