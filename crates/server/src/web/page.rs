use askama::Template;
use axum::{
    http::{HeaderValue, StatusCode, header::RETRY_AFTER},
    response::{Html, IntoResponse, Response},
};

use crate::rest::Refusal;

/// `Err` is a response too: an error page or a redirect that cuts the handler short.
pub(super) type Page = Result<Response, Instead>;

pub(super) struct Instead(pub(super) Box<Response>);

pub(super) fn render(status: StatusCode, template: &impl Template) -> Response {
    match template.render() {
        Ok(html) => (status, Html(html)).into_response(),
        Err(error) => Refusal::from(skillyard_registry::Error::Internal(error.to_string())).into_response(),
    }
}

pub(super) fn shown(template: &impl Template) -> Page {
    Ok(render(StatusCode::OK, template))
}

#[derive(Template)]
#[template(path = "message.html")]
struct Message<'a> {
    title: &'a str,
    text: &'a str,
}

/// The registry's messages are clauses, made to follow "error:".
pub(crate) fn sentence(clause: &str) -> String {
    let mut chars = clause.trim_end_matches('.').chars();
    let starts_with_a_name = clause.split(' ').next().is_some_and(|word| word.contains('/'));
    let first = if starts_with_a_name { None } else { chars.next() };
    first.map(char::to_uppercase).into_iter().flatten().chain(chars).chain(['.']).collect()
}

impl Instead {
    pub(super) fn response(response: impl IntoResponse) -> Self {
        Self(Box::new(response.into_response()))
    }

    pub(super) fn message(status: StatusCode, title: &str, text: &str) -> Self {
        Self::response(render(status, &Message { title, text: &sentence(text) }))
    }

    pub(super) fn too_many(seconds: u64) -> Self {
        let text = format!("There were too many attempts to sign in. Try again in {seconds} seconds.");
        let mut page = Self::message(StatusCode::TOO_MANY_REQUESTS, "Please wait", &text);
        page.0.headers_mut().insert(RETRY_AFTER, HeaderValue::from(seconds));
        page
    }
}

impl From<Refusal> for Instead {
    fn from(refusal: Refusal) -> Self {
        let title = match refusal.status() {
            StatusCode::NOT_FOUND => "Not found",
            StatusCode::FORBIDDEN => "You may not see this",
            _ => "That did not work",
        };
        Self::message(refusal.status(), title, refusal.message())
    }
}

impl From<skillyard_registry::Error> for Instead {
    fn from(error: skillyard_registry::Error) -> Self {
        Refusal::from(error).into()
    }
}

impl IntoResponse for Instead {
    fn into_response(self) -> Response {
        *self.0
    }
}
