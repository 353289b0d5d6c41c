//! Whose resource a URI is.

use std::sync::Arc;

use super::mentions::ResourceLinks;
use crate::protocol::{ErrorCode, Json, Kind, Object, RpcError};
use crate::registry::{Origin, Target, View};

/// A list, a file or the prefix `<server>+` settles it. Failing those, a link in one of the
/// client's results is better evidence than a server's template.
pub(super) fn target_of(view: View, links: &ResourceLinks, uri: &str) -> Result<Target, RpcError> {
    let offered = view.resource(uri);
    let is_settled = || match &offered {
        Some(Target::Remote(origin)) if *origin.name == *uri => {
            view.entries(Kind::Resource).iter().any(|entry| *entry.name == *uri)
        }
        other => other.is_some(),
    };
    let linked = links.get(uri).filter(|link| view.shows_server(&link.server) && !is_settled());
    let page =
        || page_owner(view, uri).map(|server| Target::Remote(Origin::of_resource(server, uri)));
    linked.map(Target::Remote).or(offered).or_else(page).ok_or_else(|| {
        RpcError::new(ErrorCode::RESOURCE_NOT_FOUND, "Resource not found")
            .with_data(Object::new().with("uri", uri))
    })
}

/// The server of a tool whose definition names this `ui://` page, which the server need not list.
fn page_owner(view: View, uri: &str) -> Option<Arc<str>> {
    let quoted = Json::from(Some(uri).filter(|uri| uri.starts_with("ui://"))?);
    let page = memchr::memmem::Finder::new(quoted.bytes());
    let mut tools =
        view.entries(Kind::Tool).iter().filter(|it| page.find(it.definition.bytes()).is_some());
    tools.find_map(|tool| Some(Arc::clone(&tool.origin()?.server)))
}
