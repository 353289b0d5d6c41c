//! Splits a JSON text into tokens, in one pass and without recursion.

use std::ops::Range;

/// The span of each bracket, string and other scalar. Commas, colons and white space are skipped.
/// Text that is not JSON gives meaningless spans, but none that is out of bounds.
pub(in crate::local) fn spans(json: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + json[end..].iter().position(|byte| !is_separator(*byte))?;
        end = match json[start] {
            b'{' | b'}' | b'[' | b']' => start + 1,
            b'"' => end_of_string(json, start + 1).unwrap_or(json.len()),
            _ => {
                let ends_scalar = |byte: &u8| is_separator(*byte) || b"]}".contains(byte);
                json[start..].iter().position(ends_scalar).map_or(json.len(), |it| start + it)
            }
        };
        Some(start..end)
    })
}

fn is_separator(byte: u8) -> bool {
    matches!(byte, b',' | b':' | b' ' | b'\t' | b'\r' | b'\n')
}

fn end_of_string(json: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr2(b'"', b'\\', json.get(at..)?)?;
        if json[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_is_one_token_whatever_it_holds() {
        let json = r#" {"a\\": [1.5e3,true], "\"]": {}}"#;
        let tokens: Vec<_> = spans(json.as_bytes()).map(|span| &json[span]).collect();
        assert_eq!(tokens, ["{", r#""a\\""#, "[", "1.5e3", "true", "]", r#""\"]""#, "{", "}", "}"]);
    }

    proptest::proptest! {
        #[test]
        fn any_text_gives_spans_within_it(text in r#"[\[\]{}",:\\ a1]{0,24}"#) {
            assert!(spans(text.as_bytes()).all(|it| it.start < it.end && it.end <= text.len()));
        }
    }
}
