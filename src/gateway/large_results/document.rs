//! One large result as a text, and the ways to read a part of it.

use std::fmt::Write;

use regex::RegexBuilder;
use serde_json::Value;

use crate::protocol::{Json, Object, results};

/// However low the limit, a part has this many bytes, so that reading gets on.
const SMALLEST_PART: usize = 64;
/// A match is shown with up to this many bytes of its line on either side.
const AROUND_A_MATCH: usize = 80;
const MAX_SHAPE: usize = 200;
/// The room that is left for the note after a part.
const NOTE_BYTES: usize = 100;

pub(super) struct Document {
    text: String,
    /// What a pointer leads into: the structured content, or else the text if that is JSON.
    json: Option<Json>,
    limit: usize,
}

impl Document {
    /// If the result is past `limit`, takes out its texts and its structured content, and leaves
    /// their beginning. Other blocks, such as images, stay.
    pub(super) fn take_from(result: &mut Object, limit: usize, handle: &str) -> Option<Self> {
        let (mut texts, mut others) = (Vec::new(), Vec::new());
        for block in result.get("content").and_then(Json::as_array).unwrap_or_default() {
            match text_of(&block) {
                Some(text) => texts.push(text),
                None => others.push(block),
            }
        }
        let structured = result.get("structuredContent").map(Json::detached);
        let size = texts.iter().map(String::len).sum::<usize>()
            + structured.as_ref().map_or(0, |it| it.bytes().len());
        if size <= limit {
            return None;
        }
        if let Some(structured) = &structured {
            // Most servers give the same data as text too.
            let value = structured.read::<Value>();
            if value.is_none() || !texts.iter().any(|it| serde_json::from_str(it).ok() == value) {
                texts.push(structured.to_string());
            }
        }
        let text = texts.join("\n");
        let json = structured.or_else(|| Json::parse(&text.clone().into()).ok());
        let document = Self { text, json, limit };
        let blocks = document.beginning(handle).map(|text| results::text_block(&text));
        result.remove("structuredContent");
        result.set("content", Json::array(blocks.iter().chain(&others)));
        Some(document)
    }

    pub(super) fn size(&self) -> usize {
        self.text.len() + self.json.as_ref().map_or(0, |json| json.bytes().len())
    }

    fn beginning(&self, handle: &str) -> [String; 2] {
        let shape = self
            .json
            .as_ref()
            .map_or_else(|| format!("{} lines", self.text.lines().count()), shape_of);
        let note = |end: usize| {
            format!(
                "[Cut at byte {end} of {}. Shape: {shape}. For more, call read_result with handle \
                 \"{handle}\" and an offset, a pattern or a pointer.]",
                self.text.len()
            )
        };
        let part = part_of(&self.text, self.limit.saturating_sub(note(self.limit).len()));
        [part.to_owned(), note(part.len())]
    }

    /// A `pointer` narrows what `offset` and `pattern` are about.
    pub(super) fn read(&self, arguments: &Object) -> Result<Object, String> {
        let pointed = arguments.text("pointer").map(|pointer| self.at(&pointer)).transpose()?;
        let text = pointed.as_ref().unwrap_or(&self.text);
        let offset = match arguments.get("offset").filter(|it| !it.is_null()) {
            // Models also write a number as a string.
            Some(given) => given.to_string().trim_matches('"').parse().ok(),
            None => Some(0),
        };
        let offset = offset.filter(|it| *it <= text.len());
        let offset = offset
            .ok_or_else(|| format!("\"offset\" must be a whole number up to {}", text.len()))?;
        let (start, room) =
            (text.floor_char_boundary(offset), self.limit.saturating_sub(NOTE_BYTES));
        let (part, end) =
            if let Some(pattern) = arguments.text("pattern").filter(|it| !it.is_empty()) {
                matches_in(text, &pattern, start, room.max(SMALLEST_PART))?
            } else {
                let part = part_of(&text[start..], room);
                (part.to_owned(), start + part.len())
            };
        let note = (end < text.len())
            .then(|| format!("[Cut at byte {end} of {}. Go on with offset {end}.]", text.len()));
        let blocks: Vec<_> = [part].iter().chain(&note).map(|it| results::text_block(it)).collect();
        Ok(Object::new().with("content", Json::array(&blocks)))
    }

    fn at(&self, pointer: &str) -> Result<String, String> {
        let mut value =
            self.json.clone().ok_or("This result is not JSON, so use offset or pattern")?;
        if !pointer.is_empty() && !pointer.starts_with('/') {
            return Err("A pointer starts with /, as in /items/0".into());
        }
        for step in pointer.split('/').skip(1) {
            let key = step.replace("~1", "/").replace("~0", "~");
            let inner = match value.as_array() {
                Some(items) => key.parse().ok().and_then(|index: usize| items.get(index).cloned()),
                None => value.as_object().and_then(|it| it.get(&key).cloned()),
            };
            value = inner.ok_or_else(|| {
                format!("There is no {:?} in {}", part_of(&key, 0), shape_of(&value))
            })?;
        }
        Ok(value.as_str().map_or_else(|| value.to_string(), String::from))
    }
}

/// That of a text block, or of an embedded resource.
fn text_of(block: &Json) -> Option<String> {
    let block = block.as_object()?;
    let text = block.object("resource").unwrap_or(block).get("text")?.clone();
    // A text with a lone surrogate is kept as its JSON.
    Some(text.as_str().map_or_else(|| text.to_string(), String::from))
}

fn part_of(text: &str, room: usize) -> &str {
    &text[..text.floor_char_boundary(room.max(SMALLEST_PART))]
}

/// The matches from `start` on, each after its offset, and the offset at which `room` ran out.
fn matches_in(
    text: &str,
    pattern: &str,
    mut start: usize,
    room: usize,
) -> Result<(String, usize), String> {
    let pattern = RegexBuilder::new(pattern).multi_line(true).size_limit(1 << 20).build();
    let pattern = pattern.map_err(|why| {
        format!("\"pattern\" is not a regular expression: {}", part_of(&why.to_string(), MAX_SHAPE))
    })?;
    let mut found = String::new();
    while let Some(hit) = pattern.find_at(text, start).filter(|hit| hit.start() < text.len()) {
        let from =
            text.ceil_char_boundary(hit.start().saturating_sub(AROUND_A_MATCH.min(room / 4)));
        let from = text[from..hit.start()].rfind('\n').map_or(from, |at| from + at + 1);
        let to = text.floor_char_boundary(hit.end() + AROUND_A_MATCH);
        let to = text[hit.end()..to].find('\n').map_or(to, |at| hit.end() + at + 1);
        let excerpt = part_of(&text[from..to], room.saturating_sub(from.to_string().len() + 3));
        let line = format!("{from}: {}\n", excerpt.trim_end_matches('\n'));
        if !found.is_empty() && found.len() + line.len() > room {
            return Ok((found, hit.start()));
        }
        found += &line;
        start = text.ceil_char_boundary(hit.end().max(hit.start() + 1));
    }
    Ok((if found.is_empty() { "Nothing matches.".into() } else { found }, text.len()))
}

/// Such as `{total, items: [200 × {id, title}]}`.
fn shape_of(json: &Json) -> String {
    let mut shape = String::new();
    write_shape(json, 3, &mut shape);
    if shape.len() > MAX_SHAPE {
        shape.replace_range(shape.floor_char_boundary(MAX_SHAPE).., "…");
    }
    if shape.is_empty() { "a single value".into() } else { shape }
}

fn write_shape(json: &Json, depth: usize, shape: &mut String) {
    let has_parts = |json: &Json| depth > 1 && matches!(json.bytes().first(), Some(b'[' | b'{'));
    if let Some(items) = json.as_array() {
        let _ = write!(shape, "[{}", items.len());
        match items.first().filter(|first| has_parts(first)) {
            Some(first) => {
                shape.push_str(" × ");
                write_shape(first, depth - 1, shape);
            }
            None => shape.push_str(" items"),
        }
        shape.push(']');
    } else if let Some(members) = json.as_object() {
        shape.push('{');
        for (index, (key, value)) in members.iter().enumerate() {
            if shape.len() > MAX_SHAPE {
                break;
            }
            shape.extend([if index == 0 { "" } else { ", " }, &key]);
            if has_parts(value) {
                shape.push_str(": ");
                write_shape(value, depth - 1, shape);
            }
        }
        shape.push('}');
    }
}
