//! A tool's arguments from the command line: one JSON object, `key=value` pairs, or both.

use std::collections::HashSet;
use std::io::{self, Read};

use bytes::Bytes;

use super::slips;
use super::typed::Expected;
use crate::cli::Failure;
use crate::cli::terminal::Terminal;
use crate::protocol::{Json, Object};

const HINT: &str =
    r#"give key=value pairs, or one JSON object in single quotes: '{"key": "value"}'"#;

/// Arguments that are well formed, but wait for the tool's schema to give them their types.
pub(in crate::cli) struct Untyped {
    object: Object,
    pairs: Vec<(String, String)>,
}

impl Untyped {
    pub(in crate::cli) fn parse(words: &[String]) -> Result<Self, Failure> {
        let (object, words) = match words {
            [first, rest @ ..] if first == "-" => {
                let mut bytes = Vec::new();
                io::stdin().read_to_end(&mut bytes)?;
                (object(&bytes)?, rest)
            }
            [first, rest @ ..] if first.trim_start().starts_with(['{', '[']) => {
                (object(first.as_bytes())?, rest)
            }
            _ => (Object::new(), words),
        };
        let pair = |word: &String| {
            let (key, value) =
                word.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or_else(|| {
                    Failure::usage(format_args!("the argument {word:?} is not key=value"))
                        .hint(HINT)
                })?;
            Ok((key.to_owned(), value.to_owned()))
        };
        Ok(Self { object, pairs: words.iter().map(pair).collect::<Result<_, Failure>>()? })
    }

    /// For a prompt, whose arguments are all texts.
    pub(in crate::cli) fn into_texts(mut self) -> Object {
        self.pairs.iter().for_each(|(key, text)| self.object.insert(key, &**text));
        self.object
    }

    /// Gives each pair's value its type. A repeated key adds to its array.
    pub(super) fn typed_by(self, schema: &Object, terminal: &Terminal) -> Result<Object, Failure> {
        let Self { mut object, pairs } = self;
        let mut given = HashSet::new();
        for (key, text) in &pairs {
            slips::refuse_near_miss(key, schema, terminal)?;
            let mut value = Expected::property(schema, key).read(text).map_err(|wanted| {
                Failure::usage(format_args!("{key} must be {wanted}, and {text:?} is not"))
            })?;
            if !given.insert(key) {
                let both = object.get(key).and_then(Json::as_array).zip(value.as_array());
                let (earlier, more) = both.ok_or_else(|| {
                    Failure::usage(format_args!("{key} is given twice, and is not an array"))
                })?;
                value = Json::array(earlier.iter().chain(&more));
            }
            object.insert(key, value);
        }
        Ok(object)
    }
}

fn object(bytes: &[u8]) -> Result<Object, Failure> {
    let (text, _, is_lossy) = encoding_rs::UTF_8.decode(bytes);
    if is_lossy {
        return Err(Failure::usage("the arguments are not UTF-8").hint("save them as UTF-8"));
    }
    let json = Json::parse(&Bytes::from(text.into_owned())).map_err(|error| {
        Failure::usage(format_args!("the arguments are not valid JSON: {error}")).hint(HINT)
    })?;
    json.as_object().ok_or_else(|| Failure::usage("the arguments are not a JSON object").hint(HINT))
}
