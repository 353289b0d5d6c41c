//! A client's name and capabilities, and how they are presented to a server of either era.

use serde::{Deserialize, Serialize};

use super::{Era, ErrorCode, Json, Object, RpcError, Version, extension, meta, method};

/// A client's era, name and capabilities: from its handshake, or from one modern request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ClientInfo {
    pub(crate) era: Era,
    pub(crate) capabilities: Json,
    pub(crate) info: Json,
}

impl ClientInfo {
    /// zeromcp's own name and version, as MCP's `Implementation` object.
    pub(crate) const ZEROMCP: Json = Json::literal(concat!(
        r#"{"name":"zeromcp","version":""#,
        env!("CARGO_PKG_VERSION"),
        r#""}"#
    ));

    /// A client with no capabilities, to which a server can send no requests.
    pub(crate) const PLAIN: Self =
        Self { era: Era::Legacy, capabilities: Json::literal("{}"), info: Self::ZEROMCP };

    /// What zeromcp declares on a connection that has no client, or several. Elicitation and
    /// sampling can be passed to whichever client is calling. Roots are left out because they apply
    /// to the whole connection, so one client's roots would restrict the others. Apps are
    /// declared because a server may otherwise list its tools without their pages.
    pub(crate) const SHARED: Self = Self {
        era: Era::Legacy,
        capabilities: Json::literal(concat!(
            r#"{"elicitation":{"form":{},"url":{}},"sampling":{},"extensions":"#,
            r#"{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}}"#
        )),
        info: Self::ZEROMCP,
    };

    pub(crate) fn from_initialize(params: &Object) -> Self {
        Self {
            era: Era::Legacy,
            capabilities: object_or(params.get("capabilities"), Json::literal("{}")).detached(),
            info: object_or(params.get("clientInfo"), Self::ZEROMCP).detached(),
        }
    }

    /// Reads a request's `_meta`. `None` means that the request is not a modern one.
    pub(crate) fn from_meta(fields: &Object) -> Result<Option<Self>, RpcError> {
        let missing = Self::missing_field;
        if !fields.has(meta::VERSION) && !fields.has(meta::CAPABILITIES) {
            return Ok(None);
        }
        let version = fields.text(meta::VERSION).ok_or_else(|| missing(meta::VERSION))?;
        if Version::parse(&version).ok_or_else(|| Version::unsupported(&version))?.era()
            == Era::Legacy
        {
            return Ok(None);
        }
        let capabilities = fields.get(meta::CAPABILITIES).filter(|value| value.is_object());
        Ok(Some(Self {
            era: Era::Modern,
            capabilities: capabilities.ok_or_else(|| missing(meta::CAPABILITIES))?.clone(),
            info: object_or(fields.get(meta::CLIENT_INFO), Self::ZEROMCP),
        }))
    }

    pub(crate) fn missing_field(key: &str) -> RpcError {
        RpcError::invalid_params(format_args!("_meta lacks a valid \"{key}\""))
    }

    pub(crate) fn declares(&self, path: &[&str]) -> bool {
        self.capabilities.as_object().is_some_and(|capabilities| declares(&capabilities, path))
    }

    pub(crate) fn shows_apps(&self) -> bool {
        self.declares(&["extensions", extension::APPS])
    }

    /// The capabilities to show a server of `era`. Tasks do not cross between eras.
    pub(crate) fn capabilities_for(&self, era: Era) -> Json {
        if era == self.era { self.capabilities.clone() } else { self.without_tasks().capabilities }
    }

    #[must_use]
    pub(crate) fn without_tasks(&self) -> Self {
        let mut capabilities = self.capabilities.as_object().unwrap_or_default();
        capabilities.remove("tasks");
        capabilities.edit("extensions", |extensions| drop(extensions.remove(extension::TASKS)));
        Self { capabilities: capabilities.into(), ..self.clone() }
    }

    #[must_use]
    pub(crate) fn without_roots(&self) -> Self {
        let mut capabilities = self.capabilities.as_object().unwrap_or_default();
        capabilities.remove("roots");
        Self { capabilities: capabilities.into(), ..self.clone() }
    }

    /// Refuses a server's request if this client has not declared the capability that it needs.
    pub(crate) fn check_can_answer(&self, question: &str, params: &Object) -> Result<(), RpcError> {
        let needed: &[&'static str] = match question {
            method::ELICIT if params.text("mode").as_deref() == Some("url") => {
                &["elicitation", "url"]
            }
            method::ELICIT => &["elicitation"],
            method::SAMPLE if params.has("tools") => &["sampling", "tools"],
            method::SAMPLE => &["sampling"],
            method::LIST_ROOTS => &["roots"],
            _ if self.era == Era::Legacy => return Ok(()),
            _ => return Err(RpcError::method_not_found(question)),
        };
        if self.declares(needed) { Ok(()) } else { Err(Self::lacks(needed)) }
    }

    /// The error for a client that lacks the capability at `path`.
    pub(crate) fn lacks(path: &[&'static str]) -> RpcError {
        let required =
            path.iter().rfold(Object::new(), |inner, key| Object::new().with(key, inner));
        let message = format!("The client does not support {}", path.join("."));
        RpcError::new(ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY, message)
            .with_data(Object::new().with("requiredCapabilities", required))
    }
}

fn object_or(value: Option<&Json>, default: Json) -> Json {
    value.filter(|value| value.is_object()).cloned().unwrap_or(default)
}

/// Whether `capabilities` holds an object or `true` at `path`. PHP writes an empty object as `[]`.
pub(super) fn declares(capabilities: &Object, path: &[&str]) -> bool {
    match path {
        [] => true,
        [key] => capabilities.get(key).is_some_and(|value| {
            value.is_object()
                || value.is_true()
                || value.as_array().is_some_and(|items| items.is_empty())
        }),
        [key, rest @ ..] => capabilities.object(key).is_some_and(|inner| declares(&inner, rest)),
    }
}
