//! The one place where errors become HTTP.

use axum::{
    Json,
    extract::rejection::{BytesRejection, JsonRejection, PathRejection, QueryRejection},
    http::{
        HeaderValue, StatusCode,
        header::{RETRY_AFTER, WWW_AUTHENTICATE},
    },
    response::{IntoResponse, Response},
};
use skillyard_api::{ErrorBody, ErrorCode};
use skillyard_format::source::SourceError;
use skillyard_registry::Error;

#[derive(Debug)]
pub(crate) struct Refusal(ErrorBody);

impl Refusal {
    pub(crate) fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self(ErrorBody { code, error: message.into() })
    }

    pub(crate) fn message(&self) -> &str {
        &self.0.error
    }

    pub(crate) fn status(&self) -> StatusCode {
        match self.0.code {
            ErrorCode::Invalid => StatusCode::BAD_REQUEST,
            ErrorCode::Unauthenticated => StatusCode::UNAUTHORIZED,
            ErrorCode::Forbidden => StatusCode::FORBIDDEN,
            ErrorCode::NotFound => StatusCode::NOT_FOUND,
            ErrorCode::Conflict | ErrorCode::Stale | ErrorCode::Applied => StatusCode::CONFLICT,
            ErrorCode::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            ErrorCode::TooManyRequests => StatusCode::TOO_MANY_REQUESTS,
            ErrorCode::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            ErrorCode::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let code = match &error {
            Error::Unauthenticated | Error::WrongAudience => ErrorCode::Unauthenticated,
            Error::TooMany(_) => ErrorCode::TooManyRequests,
            Error::AdminOnly(_) | Error::ReadOnly | Error::NeedsRight { .. } => ErrorCode::Forbidden,
            Error::NotFound { .. } => ErrorCode::NotFound,
            Error::Exists { .. } | Error::Refused(_) | Error::NeedsConfirmation { .. } => ErrorCode::Conflict,
            Error::Applied { .. } => ErrorCode::Applied,
            Error::Database(_) if error.is_passing() => {
                tracing::warn!("cannot answer a request: {error}");
                return Self::new(
                    ErrorCode::Unavailable,
                    "the database is away, full or overloaded. Try again in a moment.",
                );
            }
            Error::Stale { .. } => ErrorCode::Stale,
            Error::Source(SourceError::TooLarge | SourceError::TooManyEntries) => ErrorCode::TooLarge,
            Error::Invalid(_) | Error::Source(_) => ErrorCode::Invalid,
            Error::Corrupt(_) => {
                tracing::error!("cannot answer a request: {error}");
                return Self::new(
                    ErrorCode::Internal,
                    "stored data is damaged. An admin can find where with `skillyard audit verify`.",
                );
            }
            Error::DataFolder { .. }
            | Error::DataFolderInUse(_)
            | Error::NewerDatabase { .. }
            | Error::Database(_)
            | Error::Internal(_) => {
                tracing::error!("cannot answer a request: {error}");
                return Self::new(ErrorCode::Internal, "the server failed. Its log has the cause.");
            }
        };
        Self::new(code, error.to_string())
    }
}

macro_rules! from_rejections {
    ($($rejection:ty),+) => {$(
        impl From<$rejection> for Refusal {
            fn from(rejection: $rejection) -> Self {
                let is_too_large = rejection.status() == StatusCode::PAYLOAD_TOO_LARGE;
                Self::new(if is_too_large { ErrorCode::TooLarge } else { ErrorCode::Invalid }, rejection.body_text())
            }
        }
    )+};
}
from_rejections!(BytesRejection, PathRejection, QueryRejection);

/// People read these in the dashboard's forms, so a wrong value is named without the parser's own words.
impl From<JsonRejection> for Refusal {
    fn from(rejection: JsonRejection) -> Self {
        let text = rejection.body_text();
        let of_a_value = text.split_once(": ").filter(|_| matches!(rejection, JsonRejection::JsonDataError(_)));
        let cause = of_a_value.map(|(_, cause)| cause.rsplit_once(" at line ").map_or(cause, |(cause, _)| cause));
        Self::new(ErrorCode::Invalid, cause.unwrap_or(&text))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = self.status();
        let mut response = (status, Json(self.0)).into_response();
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer realm=\"skillyard\""));
        }
        if matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }
}
