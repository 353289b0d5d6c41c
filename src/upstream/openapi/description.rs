//! An `OpenAPI` 3.0 or 3.1 document, and the references inside it. No crate reads both versions.

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

/// A value takes far more memory than its text.
const MAX_VALUES: usize = 2_000_000;
/// References that lead only to one another end here.
const MAX_HOPS: usize = 32;

pub(super) struct Description {
    pub(super) root: Value,
}

impl Description {
    /// An error continues the words "its description".
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, String> {
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        let root =
            if text.trim_start().starts_with('{') { from_json(&text) } else { from_yaml(&text) }?;
        match root.get("openapi").map(|version| version.to_string().replace('"', "")) {
            Some(version) if matches!(version.split('.').collect::<Vec<_>>()[..], ["3", "0" | "1", ..]) => Ok(Self { root }),
            Some(version) => Err(format!("is of OpenAPI {version:.20}, and zeromcp reads 3.0 and 3.1")),
            None if root.get("swagger").is_some() => Err(
                "is of Swagger 2.0. Convert it first, as with `npx swagger2openapi swagger.json -o openapi.json`".into(),
            ),
            None => Err("has no \"openapi\" key. Name the JSON or YAML document, and not the page that shows it".into()),
        }
    }

    /// Where the API is, by the first server. `address` is where the description was fetched from.
    pub(super) fn base(&self, address: Option<&Url>) -> Result<Url, String> {
        let named = first_server(&self.root).unwrap_or_else(|| "/".into());
        let base = Url::options().base_url(address).parse(&named).ok();
        let base =
            base.filter(|url| matches!(url.scheme(), "http" | "https") && !named.contains('{'));
        let mut base =
            base.ok_or("names no server in full, so give the entry the API's \"url\"")?;
        let Some(address) = address else { return Ok(base) };
        // Whoever serves a description must not decide where the credentials go.
        if base.origin() != address.origin() {
            return Err(format!(
                "says that the API is at {base}, which is another origin. If you trust that, write it as the entry's \"url\""
            ));
        }
        let _ = (base.set_username(address.username()), base.set_password(address.password()));
        Ok(base)
    }

    /// What `value` stands for: itself, or the end of its chain of references.
    pub(super) fn resolve<'a>(&'a self, mut value: &'a Value) -> Result<&'a Value, String> {
        for _ in 0..MAX_HOPS {
            match value["$ref"].as_str() {
                Some(reference) => value = self.target(reference)?,
                None => return Ok(value),
            }
        }
        Err(format!("the $ref {} leads in a circle", value["$ref"]))
    }

    pub(super) fn target(&self, reference: &str) -> Result<&Value, String> {
        let pointer = reference.strip_prefix('#').ok_or_else(|| {
            format!("the $ref {reference:?} leads to another document, which is never fetched")
        })?;
        let target = self.root.pointer(&percent_decode_str(pointer).decode_utf8_lossy());
        target.ok_or_else(|| format!("the $ref {reference:?} leads nowhere"))
    }
}

/// The URL of the first of the `servers` in a document, a path or an operation, with each variable
/// at its default.
pub(super) fn first_server(holder: &Value) -> Option<String> {
    let server = &holder["servers"][0];
    let mut pieces = server["url"].as_str()?.split('{');
    let start = pieces.next()?.to_owned();
    Some(pieces.fold(start, |url, piece| {
        let (name, rest) = piece.split_once('}').unwrap_or((piece, ""));
        match &server["variables"][name]["default"] {
            Value::String(value) => format!("{url}{value:.2000}{rest}"),
            Value::Number(value) => format!("{url}{value}{rest}"),
            _ => format!("{url}{{{piece}"),
        }
    }))
}

pub(super) fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn from_json(text: &str) -> Result<Value, String> {
    // Each value follows one of these, so this counts too many and never too few.
    if memchr::memchr3_iter(b',', b'[', b'{', text.as_bytes()).count() > MAX_VALUES {
        return Err(format!("has more than {MAX_VALUES} values"));
    }
    serde_json::from_str(text).map_err(|why| format!("is not valid JSON: {why}"))
}

fn from_yaml(text: &str) -> Result<Value, String> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_nodes: MAX_VALUES, max_events: 2 * MAX_VALUES, enforce_alias_anchor_ratio: false },
        // OpenAPI takes YAML 1.2, in which `on` and `no` are texts.
        strict_booleans: true,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(text, options)
        .map_err(|why| format!("is not valid YAML: {why}"))
}
