//! What a schema says of a value's form, with its references and its `allOf` taken together.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::description::{Description, items, members};
use super::schema::Effort;

/// A schema may include itself.
const DEEPEST: usize = 24;

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub(super) struct Shape<'a> {
    /// Each with all the schemas that describe it.
    pub(super) properties: IndexMap<&'a str, Vec<&'a Value>>,
    pub(super) required: IndexSet<&'a str>,
    /// Those that some part or some choice names.
    pub(super) types: IndexSet<&'a str>,
    pub(super) items: Option<&'a Value>,
    /// It says that it has more properties than it names.
    pub(super) is_open: bool,
    /// Some of its properties belong to only one of several choices.
    pub(super) has_choices: bool,
    pub(super) is_file: bool,
    is_in_choice: bool,
}

impl<'a> Shape<'a> {
    pub(super) fn of(
        schema: &'a Value,
        description: &'a Description,
        effort: &Effort,
    ) -> Result<Self, String> {
        let mut shape = Self::default();
        shape.add(schema, description, effort, &mut Vec::new())?;
        Ok(shape)
    }

    /// `outer` holds the schemas that have led to this one.
    fn add(
        &mut self,
        schema: &'a Value,
        description: &'a Description,
        effort: &Effort,
        outer: &mut Vec<&'a Value>,
    ) -> Result<(), String> {
        if outer.iter().any(|it| std::ptr::eq(*it, schema)) {
            return Ok(());
        }
        if outer.len() == DEEPEST {
            return Err(format!("its schemas include one another more than {DEEPEST} deep"));
        }
        effort.spend(
            1 + (members(&schema["properties"]).size_hint().0 + items(&schema["required"]).len())
                / 8,
        )?;
        outer.push(schema);
        self.add_own(schema);
        let target = schema["$ref"].as_str().map(|it| description.target(it)).transpose()?;
        for part in target.into_iter().chain(items(&schema["allOf"])) {
            self.add(part, description, effort, outer)?;
        }
        let was_in_choice = std::mem::replace(&mut self.is_in_choice, true);
        for choice in items(&schema["anyOf"]).iter().chain(items(&schema["oneOf"])) {
            self.add(choice, description, effort, outer)?;
        }
        self.is_in_choice = was_in_choice;
        outer.pop();
        Ok(())
    }

    fn add_own(&mut self, schema: &'a Value) {
        for (name, property) in members(&schema["properties"]) {
            self.types.insert("object");
            match self.properties.get_mut(name.as_str()) {
                Some(_) if self.is_in_choice => {}
                Some(known) => known.push(property),
                None => {
                    self.has_choices |= self.is_in_choice;
                    self.properties.insert(name, vec![property]);
                }
            }
        }
        if !self.is_in_choice {
            self.required.extend(items(&schema["required"]).iter().filter_map(Value::as_str));
        }
        self.types.extend(
            items(&schema["type"]).iter().chain([&schema["type"]]).filter_map(Value::as_str),
        );
        self.items = self.items.or(schema.get("items"));
        self.is_open |= schema.get("additionalProperties").is_some_and(|it| *it != false)
            || schema.get("patternProperties").is_some();
        self.is_file |= schema["format"] == "binary"
            || (schema.get("contentMediaType").is_some()
                && schema.get("contentEncoding").is_none());
    }
}
