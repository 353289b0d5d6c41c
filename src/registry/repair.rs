//! Makes a definition fit to list, since a strict client discards a whole list for one fault.

use std::sync::Arc;

use super::fixed::Fixed;
use super::warning::Fault;
use super::{app_fields, schemas, shapes};
use crate::protocol::headers::ParamHeader;
use crate::protocol::{Era, Json, Kind, Object};

const INPUT: &str = "inputSchema";
const OUTPUT: &str = "outputSchema";

/// A definition that no client will reject.
#[derive(Clone)]
pub(super) struct ValidDefinition {
    pub(super) definition: Json,
    /// The definition for legacy clients, where they need another.
    pub(super) legacy: Option<Json>,
    pub(super) param_headers: Vec<ParamHeader>,
    pub(super) read_only: bool,
    pub(super) is_for_model: bool,
    /// The page of the tool's app.
    pub(super) page: Option<Arc<str>>,
    /// The `$id` of the output schema, with that schema.
    pub(super) output_id: Option<Box<(String, Json)>>,
}

impl ValidDefinition {
    fn new(definition: &Object) -> Self {
        let hints = definition.object("annotations");
        Self {
            definition: definition.to_json(),
            legacy: None,
            param_headers: Vec::new(),
            read_only: hints.is_some_and(|hints| hints.read("readOnlyHint") == Some(true)),
            is_for_model: app_fields::is_visible_to(definition, "model"),
            page: app_fields::page_of(definition),
            output_id: (definition.get(OUTPUT)).and_then(|schema| {
                Some(Box::new((schema.as_object()?.read("$id")?, schema.clone())))
            }),
        }
    }

    /// Takes the fixed arguments out, so that no client is asked for them or for their headers.
    pub(super) fn hide(&mut self, fixed: &Fixed) {
        self.edit(|definition| fixed.hide_in(definition));
        let schema = self.definition.as_object().and_then(|it| it.get(INPUT).cloned());
        self.param_headers =
            schema.and_then(|it| ParamHeader::find_all(&it).ok()).unwrap_or_default();
    }

    /// Makes the same change to the definition of each era.
    pub(super) fn edit(&mut self, change: impl Fn(&mut Object)) {
        for definition in [&mut self.definition].into_iter().chain(&mut self.legacy) {
            let mut object = definition.as_object().unwrap_or_default();
            change(&mut object);
            *definition = object.into();
        }
    }
}

/// Takes the `$id` off a tool's output schema. If the schema refers to it, the whole schema goes.
pub(super) fn drop_output_id(tool: &mut Object) {
    tool.edit(OUTPUT, |schema| drop(schema.remove("$id")));
    if tool.get(OUTPUT).is_some_and(|schema| !schemas::compiles(schema)) {
        tool.remove(OUTPUT);
    }
}

/// A repaired definition and the fields that were invalid, or the reason why it is beyond repair.
type Repaired = Result<(ValidDefinition, Vec<&'static str>), String>;

/// Gives a definition that was written for `era` in a valid form, if it has one, and its fault.
pub(super) fn check(
    kind: Kind,
    definition: Object,
    era: Era,
) -> (Option<ValidDefinition>, Option<Fault>) {
    let repaired = match kind {
        Kind::Tool => repair_tool(definition, era),
        _ => repair_other(kind, definition),
    };
    match repaired {
        Ok((valid, fields)) if fields.is_empty() => (Some(valid), None),
        Ok((valid, fields)) => (Some(valid), Some(Fault::Repaired(fields))),
        Err(reason) => (None, Some(Fault::Invalid(reason))),
    }
}

fn repair_other(kind: Kind, mut definition: Object) -> Repaired {
    let mut faults = shapes::mend(kind, &mut definition);
    if !definition.get("name").is_some_and(Json::is_string) {
        let uri = definition.get(kind.identifier()).cloned().ok_or("it has no name")?;
        definition.set("name", uri);
        faults.push("name");
    }
    Ok((ValidDefinition::new(&definition), faults))
}

fn repair_tool(mut definition: Object, era: Era) -> Repaired {
    let mut faults = Vec::new();
    if let Some(schema) = typed_input(definition.get(INPUT))? {
        definition.set(INPUT, schema);
        faults.push(INPUT);
    }
    faults.extend(shapes::mend(Kind::Tool, &mut definition));
    let param_headers = definition.get(INPUT).map_or(Ok(Vec::new()), ParamHeader::find_all)?;
    let (legacy, legacy_faults) = for_legacy(&definition);
    if era == Era::Legacy {
        faults.extend(&legacy_faults);
    }
    faults.sort_unstable();
    faults.dedup();
    let legacy = (!legacy_faults.is_empty()).then(|| legacy.to_json());
    Ok((ValidDefinition { legacy, param_headers, ..ValidDefinition::new(&definition) }, faults))
}

/// The input schema with `"type": "object"`, if it lacks that and an object could satisfy it.
fn typed_input(given: Option<&Json>) -> Result<Option<Object>, String> {
    let schema = match given.filter(|schema| !schema.is_null() && !schema.is_true()) {
        Some(schema) => schema.as_object().ok_or("its inputSchema is not a JSON object")?,
        None => Object::new(),
    };
    if describes_object(&schema) {
        return Ok(None);
    }
    let allows_object = |types: Vec<String>| types.iter().any(|name| name == "object");
    match schema.get("type") {
        Some(types) if !types.is_null() && !types.read().is_some_and(allows_object) => {
            Err("its inputSchema is not of type \"object\"".into())
        }
        _ => Ok(Some(schema.with("type", "object"))),
    }
}

/// The legacy era wants an output schema to describe an object, and each property's schema to be
/// one. Gives the definition so adapted, and the fields that changed.
fn for_legacy(definition: &Object) -> (Object, Vec<&'static str>) {
    let (mut legacy, mut changed) = (definition.clone(), Vec::new());
    for key in [INPUT, OUTPUT] {
        let Some(schema) = definition.object(key) else { continue };
        if !describes_object(&schema) {
            legacy.remove(key);
        } else if let Some(properties) = without_boolean_schemas(&schema) {
            legacy.set(key, schema.with("properties", properties));
        } else {
            continue;
        }
        changed.push(key);
    }
    (legacy, changed)
}

/// The properties, with `true` and `false` written as the objects that mean the same.
fn without_boolean_schemas(schema: &Object) -> Option<Object> {
    let mut properties = schema.object("properties")?;
    let same = |it: &Json| Json::literal(if it.is_true() { "{}" } else { r#"{"not":{}}"# });
    properties.replace_values(|it| (!it.is_object()).then(|| same(it))).then_some(properties)
}

fn describes_object(schema: &Object) -> bool {
    schema.text("type").as_deref() == Some("object")
}
