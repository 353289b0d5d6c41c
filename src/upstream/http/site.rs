//! One server's URL with its credentials and cookies, which go to that origin and no other.

use std::borrow::Cow;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, LOCATION};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use parking_lot::Mutex;
use reqwest::{Request, Response};
use tokio::time::Instant;
use url::Url;

use super::body::Body;
use super::filling;
use super::rejection::Rejection;
use crate::config::Http;
use crate::net::CookieJar;
use crate::protocol::headers::JSON_MIME_TYPE;
use crate::rpc::RequestError;
use crate::secrets::Command;
use crate::services::Services;

const MAX_REDIRECTS: usize = 8;

/// Supplies the `Authorization` header.
pub(in crate::upstream) trait Authorize {
    async fn header(&self) -> Result<Option<HeaderValue>, RequestError> {
        Ok(None)
    }

    /// The server has answered `sent` with 401 or 403. `true` means that another try is worthwhile,
    /// and `false` that its answer says all there is to say.
    async fn renew(
        &self,
        _sent: Option<HeaderValue>,
        _refusal: &Response,
        _is_retry: bool,
    ) -> Result<bool, RequestError> {
        Ok(false)
    }
}

pub(in crate::upstream) struct Anonymous;

impl Authorize for Anonymous {}

pub(in crate::upstream) struct Site<A> {
    home: Url,
    /// Where the handshake was answered, so that calls go straight there.
    settled: OnceLock<Url>,
    headers: HeaderMap,
    /// Their placeholders stay in the URLs and headers here, and only a request gets the values.
    secrets: Vec<Command>,
    credentials: A,
    cookies: Mutex<CookieJar>,
    takes_cookies: AtomicBool,
    services: Services,
}

impl Site<Anonymous> {
    /// Asks for the tools without a token, to hear what the server says to that.
    pub(in crate::upstream) async fn request_without_token(
        entry: &Http,
        services: &Services,
    ) -> Result<Response, RequestError> {
        const REQUEST: &str = r#"{"jsonrpc":"2.0","id":0,"method":"tools/list"}"#;
        let headers = HeaderMap::from_iter([
            (CONTENT_TYPE, HeaderValue::from_static(JSON_MIME_TYPE)),
            (ACCEPT, HeaderValue::from_static("application/json, text/event-stream")),
        ]);
        let site = Self::new(entry, Anonymous, services);
        site.send(Method::POST, site.url(), headers, Some(REQUEST.into())).await
    }
}

impl<A: Authorize> Site<A> {
    pub(in crate::upstream) fn new(entry: &Http, credentials: A, services: &Services) -> Self {
        Self {
            home: entry.url.clone(),
            settled: OnceLock::new(),
            headers: entry.headers.clone(),
            secrets: entry.secrets.clone(),
            credentials,
            cookies: Mutex::default(),
            takes_cookies: AtomicBool::new(true),
            services: services.clone(),
        }
    }

    pub(super) fn url(&self) -> Url {
        self.settled.get().unwrap_or(&self.home).clone()
    }

    /// Remembers where a handshake was answered.
    pub(super) fn settle(&self, response: &Response) {
        let has_secret =
            self.secrets.iter().any(|it| self.home.as_str().contains(&it.placeholder()));
        let url = Some(response.url()).filter(|url| self.is_own_origin(url) && !has_secret);
        self.settled.get_or_init(|| url.unwrap_or(&self.home).clone());
    }

    /// From now on, the cookies that it has are still sent, but no others are taken.
    pub(super) fn stop_taking_cookies(&self) {
        self.takes_cookies.store(false, Ordering::Relaxed);
    }

    pub(super) fn is_own_origin(&self, url: &Url) -> bool {
        let home = &self.home;
        (url.scheme(), url.host(), url.port()) == (home.scheme(), home.host(), home.port())
    }

    /// Follows redirects and renews credentials. A redirect, a 401 and a 403 prove that the
    /// request did not run, so it is sent again.
    pub(super) async fn send(
        &self,
        method: Method,
        mut url: Url,
        headers: HeaderMap,
        body: Option<Bytes>,
    ) -> Result<Response, RequestError> {
        let mut is_retry = false;
        for _ in 0..MAX_REDIRECTS {
            let is_own = self.is_own_origin(&url);
            let authorization = if is_own { self.credentials.header().await? } else { None };
            let renewable = (is_own && !is_retry && !self.secrets.is_empty()).then(|| url.clone());
            let request = request(method.clone(), url, headers.clone(), body.clone());
            let (response, sent) = if is_own {
                self.execute_as_owner(request, authorization.clone()).await?
            } else {
                (self.services.http.execute(request).await?, None)
            };
            url = match response.status() {
                StatusCode::UNAUTHORIZED if let Some((url, sent)) = renewable.zip(sent) => {
                    Box::pin(filling::renew(&self.secrets, sent, &self.services)).await?;
                    is_retry = true;
                    url
                }
                StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN if is_own => {
                    let renewal = self.credentials.renew(authorization, &response, is_retry);
                    if !Box::pin(renewal).await? {
                        return Ok(response);
                    }
                    is_retry = true;
                    response.url().clone()
                }
                StatusCode::MOVED_PERMANENTLY
                | StatusCode::TEMPORARY_REDIRECT
                | StatusCode::PERMANENT_REDIRECT => follow(&response)?,
                // Like 303, this may come after the request was processed, so no call follows it.
                StatusCode::FOUND if method != Method::POST || self.settled.get().is_none() => {
                    follow(&response)?
                }
                _ => return Ok(response),
            };
        }
        Err(RequestError::refused(format_args!("it redirected more than {MAX_REDIRECTS} times")))
    }

    /// Sends one request with the present credentials, whatever the server says to them.
    pub(super) async fn send_once(
        &self,
        method: Method,
        headers: HeaderMap,
        body: Option<Bytes>,
    ) -> Result<Response, RequestError> {
        let authorization = self.credentials.header().await?;
        Ok(self
            .execute_as_owner(request(method, self.url(), headers, body), authorization)
            .await?
            .0)
    }

    /// Adds what only the server's own origin may see. The protocol's headers win over configured ones.
    /// With the response comes the time at which any commands' values were filled in.
    async fn execute_as_owner(
        &self,
        mut request: Request,
        authorization: Option<HeaderValue>,
    ) -> Result<(Response, Option<Instant>), RequestError> {
        let mut headers = std::mem::take(request.headers_mut());
        let (mut configured, mut filled_at) = (Cow::Borrowed(&self.headers), None);
        if !self.secrets.is_empty() {
            let (url, headers) = (request.url_mut(), configured.to_mut());
            Box::pin(filling::fill(url, headers, &self.secrets, &self.services)).await?;
            filled_at = Some(Instant::now());
        }
        for (name, value) in &*configured {
            headers.entry(name).or_insert_with(|| value.clone());
        }
        headers.extend(authorization.map(|value| (AUTHORIZATION, value)));
        self.cookies.lock().add_to(request.url(), &mut headers);
        *request.headers_mut() = headers;
        let response = self.services.http.execute(request).await?;
        if self.takes_cookies.load(Ordering::Relaxed) {
            self.cookies.lock().store(response.url(), response.headers());
        }
        Ok((response, filled_at))
    }

    /// Reads a response that has an error status.
    pub(super) async fn rejection(&self, response: Response) -> Rejection {
        Rejection::read(response, &self.services.concealer).await
    }

    /// Reads a response of which only the status matters.
    pub(super) async fn accepted(&self, response: Response) -> Result<(), Rejection> {
        if !response.status().is_success() {
            return Err(self.rejection(response).await);
        }
        Body::discard(response);
        Ok(())
    }
}

fn request(method: Method, url: Url, headers: HeaderMap, body: Option<Bytes>) -> Request {
    let mut request = Request::new(method, url);
    *request.headers_mut() = headers;
    *request.body_mut() = body.map(Into::into);
    request
}

fn follow(response: &Response) -> Result<Url, RequestError> {
    let from = response.url();
    let location = response.headers().get(LOCATION).and_then(|value| value.to_str().ok());
    let to = location.and_then(|location| from.join(location).ok());
    let to = to.filter(|to| to.scheme() == "https" || to.scheme() == from.scheme());
    to.ok_or_else(|| RequestError::refused("it redirected to a missing or less secure address"))
}
