//! Reads requests' bodies within bounds of size and time.

use std::{
    pin::pin,
    time::{Duration, Instant},
};

use axum::{BoxError, body::Body};
use bytes::Bytes;
use futures_util::{FutureExt, StreamExt};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use skillyard_api::ErrorCode;
use tokio::time::timeout;
use tower_http::timeout::TimeoutBody;

use crate::rest::Refusal;

pub(crate) const REQUEST_BYTES: usize = 4 << 20;
const BODY_TIME: Duration = Duration::from_secs(20);
const SLOWEST_BYTES_A_SECOND: u64 = 8 << 10;

pub(crate) async fn read_body(body: Body) -> Result<Bytes, Refusal> {
    let mut whole = pin!(Limited::new(body, REQUEST_BYTES).collect());
    // Nearly always it came with the head, and then needs no timer.
    let whole = match whole.as_mut().now_or_never() {
        Some(whole) => whole,
        None => timeout(BODY_TIME, whole).await.unwrap_or_else(|late| Err(late.into())),
    };
    match whole {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => {
            Err(Refusal::new(ErrorCode::TooLarge, "an MCP request may hold at most 4 MiB"))
        }
        Err(_) => Err(Refusal::new(ErrorCode::Invalid, "the request's body broke off or stalled")),
    }
}

/// Ends a body that stalls or trickles.
pub(crate) fn paced(body: Body) -> Body {
    let (mut first, mut bytes) = (None, 0);
    let frames = TimeoutBody::new(BODY_TIME, body).into_data_stream();
    Body::from_stream(frames.map(move |frame| {
        let frame = frame?;
        bytes += frame.len() as u64;
        let allowed = BODY_TIME + Duration::from_secs(bytes / SLOWEST_BYTES_A_SECOND);
        let is_late = first.get_or_insert_with(Instant::now).elapsed() > allowed;
        if is_late { Err(BoxError::from("the request's body arrives too slowly")) } else { Ok(frame) }
    }))
}
