//! From a description's schemas to JSON Schema 2020-12 that stands alone.
//!
//! Only the keywords that are known and well formed are kept, since one faulty schema can make a
//! model's API refuse every request.

use std::cell::Cell;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

use super::description::{Description, items, members};
use super::shape::Shape;
use super::tools::Names;

/// How many subschemas one tool may take, and all the tools together.
const MAX_OF_A_TOOL: usize = 50_000;
const MAX_OF_ALL: usize = 1_000_000;
/// Past this depth a definition stays in `$defs`, which bounds how deeply a schema nests.
const DEEPEST_INLINED: usize = 12;
const LONGEST_EXAMPLE: usize = 200;
const LONGEST_PATTERN: usize = 1000;

const DEFS: &str = "#/$defs/";
const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];
#[rustfmt::skip]
const ONE_SCHEMA: [&str; 10] = [
    "additionalProperties", "contains", "else", "if", "items", "not", "propertyNames", "then",
    "unevaluatedItems", "unevaluatedProperties",
];
const LIST_OF_SCHEMAS: [&str; 4] = ["allOf", "anyOf", "oneOf", "prefixItems"];
const MAP_OF_SCHEMAS: [&str; 3] = ["dependentSchemas", "patternProperties", "properties"];
#[rustfmt::skip]
const COUNTS: [&str; 8] = [
    "maxContains", "maxItems", "maxLength", "maxProperties", "minContains", "minItems", "minLength",
    "minProperties",
];
/// These say nothing of which values are valid.
const ANNOTATIONS: [&str; 5] = ["default", "deprecated", "description", "examples", "title"];

/// The work that one description has caused. References let a small one cause any amount.
#[derive(Default)]
pub(super) struct Effort {
    all: Cell<usize>,
    before_this_tool: Cell<usize>,
}

impl Effort {
    pub(super) fn spend(&self, subschemas: usize) -> Result<(), String> {
        self.all.set(self.all.get() + subschemas);
        if self.all.get() - self.before_this_tool.get() > MAX_OF_A_TOOL {
            return Err(format!("its input has more than {MAX_OF_A_TOOL} parts"));
        }
        Ok(())
    }

    pub(super) fn is_spent(&self) -> bool {
        self.all.get() > MAX_OF_ALL
    }
}

/// Converts the schemas of one tool.
pub(super) struct Converter<'a> {
    description: &'a Description,
    pub(super) effort: &'a Effort,
    /// By the reference as it is written.
    references: IndexMap<&'a str, Reference>,
    names: Names,
}

struct Reference {
    name: String,
    uses: usize,
}

impl<'a> Converter<'a> {
    /// The most characters of an argument's description.
    pub(super) const LONGEST_DESCRIPTION: usize = 500;

    pub(super) fn new(description: &'a Description, effort: &'a Effort) -> Self {
        effort.before_this_tool.set(effort.all.get());
        Self { description, effort, references: IndexMap::new(), names: Names::default() }
    }

    /// Its references lead into the `$defs` that [`Self::finish`] adds.
    pub(super) fn convert(&mut self, schema: &'a Value) -> Result<Value, String> {
        self.effort.spend(1)?;
        if *schema == false {
            return Ok(false.into());
        }
        let mut converted = Map::new();
        for (key, value) in members(schema) {
            let value = match key.as_str() {
                "$ref" if let Some(reference) = value.as_str() => Some(self.refer(reference)?),
                "required" => Some(self.required(schema).into_iter().collect()),
                key if ONE_SCHEMA.contains(&key) && !value.is_array() => Some(self.convert(value)?),
                key if LIST_OF_SCHEMAS.contains(&key) && !items(value).is_empty() => {
                    Some(items(value).iter().map(|it| self.convert(it)).collect::<Result<_, _>>()?)
                }
                key if MAP_OF_SCHEMAS.contains(&key) => Some(self.convert_each(key, value)?),
                key => {
                    self.effort.spend(size(value) / 64)?;
                    converted.extend(plain_keyword(key, value, schema));
                    None
                }
            };
            converted.extend(value.map(|value| (key.clone(), value)));
        }
        Ok(if schema["nullable"] == true { or_null(converted) } else { converted.into() })
    }

    fn convert_each(&mut self, keyword: &str, schemas: &'a Value) -> Result<Value, String> {
        let mut converted = Map::new();
        for (name, schema) in members(schemas) {
            if !self.is_read_only(schema) && (keyword != "patternProperties" || is_pattern(name)) {
                converted.insert(name.clone(), self.convert(schema)?);
            }
        }
        Ok(converted.into())
    }

    /// Such a property is never sent, even if it is required.
    pub(super) fn is_read_only(&self, schema: &Value) -> bool {
        let is_marked = |it: &Value| {
            it["readOnly"] == true
                || self.description.resolve(it).is_ok_and(|it| it["readOnly"] == true)
        };
        is_marked(schema) || items(&schema["allOf"]).iter().any(is_marked)
    }

    fn required(&self, schema: &'a Value) -> IndexSet<&'a str> {
        let mut names: IndexSet<_> =
            items(&schema["required"]).iter().filter_map(Value::as_str).collect();
        if let Ok(shape) = Shape::of(schema, self.description, self.effort) {
            names.retain(|name| {
                !shape
                    .properties
                    .get(name)
                    .is_some_and(|all| all.iter().any(|it| self.is_read_only(it)))
            });
        }
        names
    }

    fn refer(&mut self, reference: &'a str) -> Result<Value, String> {
        self.description.resolve(self.description.target(reference)?)?;
        let new = || Reference {
            name: self.names.take(reference.rsplit('/').next().unwrap_or_default()),
            uses: 0,
        };
        let known = self.references.entry(reference).or_insert_with(new);
        known.uses += 1;
        Ok(format!("{DEFS}{}", known.name).into())
    }

    /// Gives `schema` the definitions that it uses. One that is used once is written in its place,
    /// where a model reads it more easily.
    pub(super) fn finish(mut self, mut schema: Value) -> Result<Value, String> {
        let mut converted = Vec::new();
        while let Some((&reference, _)) = self.references.get_index(converted.len()) {
            converted.push(self.convert(self.description.target(reference)?)?);
        }
        let all = self.references.into_values().zip(converted);
        let mut waiting: IndexMap<_, _> =
            all.map(|(it, schema)| (it.name, (it.uses, Some(schema)))).collect();
        inline(&mut schema, &mut waiting, DEEPEST_INLINED);
        let mut definitions = Map::new();
        // A definition comes after the one that first uses it.
        for index in 0..waiting.len() {
            if let Some(mut definition) = waiting[index].1.take() {
                inline(&mut definition, &mut waiting, DEEPEST_INLINED);
                definitions
                    .extend(waiting.get_index(index).map(|(name, _)| (name.clone(), definition)));
            }
        }
        if !definitions.is_empty() {
            schema["$defs"] = definitions.into();
        }
        Ok(schema)
    }
}

/// Moves each of the `waiting` definitions that has one use to that place.
fn inline(
    schema: &mut Value,
    waiting: &mut IndexMap<String, (usize, Option<Value>)>,
    depth: usize,
) {
    let (Some(members), Some(depth)) = (schema.as_object_mut(), depth.checked_sub(1)) else {
        return;
    };
    let name = members.get("$ref").and_then(|it| it.as_str()?.strip_prefix(DEFS));
    let is_bare = members.keys().all(|key| key == "$ref" || ANNOTATIONS.contains(&key.as_str()));
    if let Some((1, definition)) = name.filter(|_| is_bare).and_then(|name| waiting.get_mut(name))
        && let Some(Value::Object(mut definition)) = definition.take_if(|it| it.is_object())
    {
        members.shift_remove("$ref");
        definition.append(members);
        *members = definition;
        return inline(schema, waiting, depth);
    }
    for (key, value) in members {
        let subschemas = match value {
            Value::Array(all) if LIST_OF_SCHEMAS.contains(&key.as_str()) => {
                all.iter_mut().collect()
            }
            Value::Object(all) if MAP_OF_SCHEMAS.contains(&key.as_str()) => {
                all.values_mut().collect()
            }
            one if ONE_SCHEMA.contains(&key.as_str()) => vec![one],
            _ => Vec::new(),
        };
        for subschema in subschemas {
            inline(subschema, waiting, depth);
        }
    }
}

/// A keyword of `schema` that holds no subschema, as JSON Schema 2020-12 has it.
fn plain_keyword(key: &str, value: &Value, schema: &Value) -> Option<(String, Value)> {
    let as_it_is = |holds: bool| holds.then(|| (key.to_owned(), value.clone()));
    match key {
        "type" => {
            let given = if value.is_array() { items(value) } else { std::slice::from_ref(value) };
            let known: Vec<_> =
                TYPES.into_iter().filter(|name| given.iter().any(|it| it == name)).collect();
            let kept = if let [one] = known[..] { one.into() } else { known.clone().into() };
            (!known.is_empty()).then(|| (key.to_owned(), kept))
        }
        "description" => {
            Some((key.into(), cut(value.as_str()?, Converter::LONGEST_DESCRIPTION).into()))
        }
        "example" if !value.is_null() && size(value) <= LONGEST_EXAMPLE => {
            Some(("examples".into(), json!([value])))
        }
        "examples" => as_it_is(value.is_array() && size(value) <= LONGEST_EXAMPLE),
        // In 3.0, a flag beside the bound makes it exclusive.
        "minimum" if schema["exclusiveMinimum"] == true && value.is_number() => {
            Some(("exclusiveMinimum".into(), value.clone()))
        }
        "maximum" if schema["exclusiveMaximum"] == true && value.is_number() => {
            Some(("exclusiveMaximum".into(), value.clone()))
        }
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => {
            as_it_is(value.is_number())
        }
        "multipleOf" => as_it_is(value.as_f64().is_some_and(|it| it > 0.0)),
        "title" | "format" | "contentEncoding" | "contentMediaType" => as_it_is(value.is_string()),
        "uniqueItems" | "deprecated" => as_it_is(*value == true),
        "pattern" => as_it_is(value.as_str().is_some_and(is_pattern)),
        "enum" => as_it_is(!items(value).is_empty()),
        "const" | "default" => as_it_is(true),
        "dependentRequired" => as_it_is(
            value.is_object()
                && members(value)
                    .all(|(_, it)| it.is_array() && items(it).iter().all(Value::is_string)),
        ),
        key => as_it_is(COUNTS.contains(&key) && value.is_u64()),
    }
}

/// What `nullable` means in 3.0.
fn or_null(mut schema: Map<String, Value>) -> Value {
    if ["$ref", "allOf", "anyOf", "oneOf", "not", "const"]
        .iter()
        .any(|key| schema.contains_key(*key))
    {
        let mut outer: Map<_, _> =
            ANNOTATIONS.iter().filter_map(|key| schema.shift_remove_entry(*key)).collect();
        outer.insert("anyOf".into(), json!([schema, { "type": "null" }]));
        return outer.into();
    }
    if let Some(kind) = schema.get_mut("type").filter(|it| it.is_string() && **it != "null") {
        *kind = json!([kind, "null"]);
    }
    if let Some(Value::Array(values)) =
        schema.get_mut("enum").filter(|it| !items(it).contains(&Value::Null))
    {
        values.push(Value::Null);
    }
    schema.into()
}

/// Clients compile a pattern as JavaScript does with the `u` flag.
fn is_pattern(pattern: &str) -> bool {
    pattern.len() <= LONGEST_PATTERN && regress::Regex::with_flags(pattern, "u").is_ok()
}

/// About the length of its JSON.
fn size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(all) => 2 + all.iter().map(size).sum::<usize>(),
        Value::Object(all) => {
            2 + all.iter().map(|(key, it)| key.len() + 4 + size(it)).sum::<usize>()
        }
        _ => 4,
    }
}

/// `text` in at most `longest` characters.
pub(super) fn cut(text: &str, longest: usize) -> String {
    let mut ends = text.char_indices().map(|(end, _)| end).skip(longest - 1);
    match (ends.next(), ends.next()) {
        (Some(end), Some(_)) => format!("{}…", text[..end].trim_end()),
        _ => text.to_owned(),
    }
}
