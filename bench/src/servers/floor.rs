//! What HTTP alone costs: reads a request to `/N`, and answers with N fixed bytes.

use anyhow::Result;
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::{
    Request, Response, StatusCode,
    body::Incoming,
    header::{CONTENT_TYPE, HeaderValue},
};

pub(crate) const LONGEST: usize = 32 << 20;

pub(crate) fn path(length: usize) -> String {
    format!("/{length}")
}

pub(crate) fn serve() -> Result<()> {
    let filler: &'static [u8] = vec![b' '; LONGEST].leak();
    super::listener::serve(move |request: Request<Incoming>| async move {
        let length = request.uri().path().strip_prefix('/').and_then(|digits| digits.parse::<usize>().ok());
        let was_read = request.into_body().collect().await.is_ok();
        let body = length.and_then(|length| filler.get(..length)).filter(|_| was_read);
        let mut response = Response::new(Full::new(Bytes::from_static(body.unwrap_or_default())));
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if body.is_none() {
            *response.status_mut() = StatusCode::BAD_REQUEST;
        }
        response
    })
}
