//! The stage that fills in a call's arguments: a file's defaults, and a server's fixed values.

use super::error::CallError;
use super::policy;
use crate::protocol::{Json, Object, RpcError};
use crate::registry::{Entry, Fixed};

/// Gives the arguments the values that the tool will run with.
pub(super) fn complete(entry: &Entry, params: &mut Object) -> Result<(), CallError> {
    if let Some(defaults) = entry.file.as_ref().map(|it| &it.defaults).filter(|it| !it.is_empty()) {
        edit(params, |arguments| {
            for (name, value) in defaults.iter() {
                if !arguments.has(&name) {
                    arguments.insert(&name, value.clone());
                }
            }
        })?;
    }
    fix(entry.fixed(), params)
}

pub(super) fn fix(fixed: Option<&Fixed>, params: &mut Object) -> Result<(), CallError> {
    fixed.map_or(Ok(()), |fixed| edit(params, |arguments| fixed.apply_to(arguments)))
}

/// Makes sure that `arguments` is there, so that what a guard looks at is what the server reads.
pub(super) fn make_explicit(params: &mut Object) -> Result<(), CallError> {
    if params.get("arguments").is_some_and(Json::is_object) { Ok(()) } else { edit(params, |_| {}) }
}

fn edit(params: &mut Object, change: impl FnOnce(&mut Object)) -> Result<(), CallError> {
    let given = params.get("arguments").filter(|it| !it.is_null());
    let arguments = given.map_or(Some(Object::new()), Json::as_object);
    let mut arguments =
        arguments.ok_or_else(|| RpcError::invalid_params("\"arguments\" must be an object"))?;
    change(&mut arguments);
    params.set("arguments", arguments);
    // The caller may have given `Arguments`, which was harmless while it stood alone.
    Ok(policy::refuse_ambiguity(params)?)
}
