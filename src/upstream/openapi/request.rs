//! From a call's arguments to the HTTP request of its operation.

use std::collections::{HashMap, HashSet};

use bytes::Bytes;
use http::header::{CONTENT_TYPE, COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::percent_decode_str;
use url::Url;

use super::operation::Operation;
use super::parameter::{In, Parameter};
use super::security::Placement;
use crate::protocol::{Json, Object};

pub(super) struct Prepared {
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) body: Option<Bytes>,
}

impl Operation {
    /// An error tells the model what to change.
    pub(super) fn prepare(&self, base: &Url, arguments: &Object) -> Result<Prepared, String> {
        let mut url = self.address(base)?;
        let (mut in_path, mut query, mut cookies) = (HashMap::new(), Vec::new(), Vec::new());
        let (mut headers, mut of_body, mut seen) = (HeaderMap::new(), Vec::new(), HashSet::new());
        for (name, value) in arguments.iter() {
            let mistake = |why: String| format!("The argument {name:.100} {why}");
            if !seen.insert(name.clone()) {
                return Err(mistake("is given twice".into()));
            }
            let Some(parameter) = self.parameters.get(&name) else {
                if !self.body.as_ref().is_some_and(|body| body.takes(&name)) {
                    return Err(mistake("is not one of this tool's".into()));
                }
                of_body.push((name, value.clone()));
                continue;
            };
            let text = || parameter.text(value).map_err(mistake);
            let pairs = || self.pairs(parameter, value, base).map_err(mistake);
            match parameter.location {
                _ if value.is_null() => _ = seen.remove(&name),
                In::Path => _ = in_path.insert(parameter.name.as_str(), text()?),
                In::Query => query.extend(pairs()?),
                In::Cookie => cookies.extend(pairs()?),
                In::Header => set(&mut headers, &parameter.name, text()?).map_err(mistake)?,
            }
        }
        if let Some(missing) = self.required.iter().find(|name| !seen.contains(*name)) {
            return Err(format!("The argument {missing} is required"));
        }
        // Some descriptions tell operations apart by a fragment, or write a query into the path.
        let template = self.path.split('#').next().unwrap_or_default();
        let (template, own_query) = template.split_once('?').unwrap_or((template, ""));
        url.set_path(&format!("{}{}", url.path().trim_end_matches('/'), fill(template, &in_path)?));
        let query = [url.query().unwrap_or_default(), &fill(own_query, &in_path)?]
            .map(str::to_owned)
            .into_iter()
            .chain(query);
        let query: Vec<_> = query.filter(|part| !part.is_empty()).collect();
        url.set_query(Some(&*query.join("&")).filter(|it| !it.is_empty()));
        if !cookies.is_empty() {
            set(&mut headers, COOKIE.as_str(), cookies.join("; "))?;
        }
        let (media_type, body) =
            self.body.as_ref().map(|body| body.write(of_body)).transpose()?.flatten().unzip();
        headers.extend(media_type.map(|it| (CONTENT_TYPE, it)));
        Ok(Prepared { url, headers, body: body.map(Bytes::from) })
    }

    fn address(&self, base: &Url) -> Result<Url, String> {
        match &self.server {
            Some(server) if server.origin() != base.origin() => Err(format!(
                "This operation is served at {server}, apart from the rest of the API. To use it, \
                 add a second entry that has that as its \"url\""
            )),
            server => Ok(server.as_ref().unwrap_or(base).clone()),
        }
    }

    /// An object's keys may become names of their own, but never those of something else.
    fn pairs(
        &self,
        parameter: &Parameter,
        value: &Json,
        base: &Url,
    ) -> Result<Vec<String>, String> {
        let pairs = parameter.pairs(value)?;
        for (name, _) in pairs.iter().filter(|_| value.is_object()) {
            let name = percent_decode_str(name).decode_utf8_lossy();
            let is_it = |other: &str| other.eq_ignore_ascii_case(&name);
            let mut others = self
                .parameters
                .values()
                .filter(|it| it.location == parameter.location && it.name != parameter.name);
            if others.any(|other| is_it(&other.name))
                || base.query_pairs().any(|(key, _)| is_it(&key))
                || matches!(&self.placement, Placement::Query(key) | Placement::Cookie(key) if is_it(key))
            {
                return Err(format!(
                    "cannot have the key {name}, which is another parameter's name"
                ));
            }
        }
        Ok(pairs.iter().map(|(name, value)| format!("{name}={value}")).collect())
    }
}

fn set(headers: &mut HeaderMap, name: &str, value: String) -> Result<(), String> {
    let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
    let (name, value) = header.ok_or("cannot be sent as a header, which is one line of text")?;
    headers.try_insert(name, value).map(drop).map_err(|why| why.to_string())
}

/// The values are escaped already, but no escape keeps a segment such as `..` from being resolved.
fn fill(template: &str, values: &HashMap<&str, String>) -> Result<String, String> {
    let segments = template.split('/').map(|segment| {
        let mut pieces = segment.split('{');
        let start = pieces.next().unwrap_or_default().to_owned();
        let filled = pieces.fold(start, |filled, piece| {
            let (name, rest) = piece.split_once('}').unwrap_or((piece, ""));
            filled + values.get(name).map_or(name, String::as_str) + rest
        });
        if segment.contains('{') && matches!(&*filled, "" | "." | "..") {
            return Err(format!(
                "{filled:?} cannot stand for {segment} in a path, since it would lead to another"
            ));
        }
        Ok(filled)
    });
    Ok(segments.collect::<Result<Vec<_>, _>>()?.join("/"))
}
