use std::sync::{Arc, OnceLock};

use skillyard_api::{Attribution, Route, TokenKind};
use skillyard_format::{Digest, UserName};
use url::Url;

use crate::{Error, Registry, Result, credentials::random_bytes};

/// The longest name of a client or a token.
pub const NAME_CHARS: usize = 100;

/// The door through which a request came.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Entrance {
    Cli,
    Api,
    Browser,
    /// The control plane, where a model acts for the person.
    Ai,
    /// The token endpoint.
    OAuth,
    /// The server itself, at start-up.
    Server,
}

impl Entrance {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Cli => "cli",
            Self::Api => "api",
            Self::Browser => "browser",
            Self::Ai => "ai",
            Self::OAuth => "oauth",
            Self::Server => "server",
        }
    }
}

/// Who is acting. It holds no rights: each use case looks them up afresh.
#[derive(Debug, Clone)]
pub struct Actor {
    pub(crate) user: UserName,
    /// The token that was shown, so that revoking it stops work in progress too.
    pub(crate) token: Option<i64>,
    pub(crate) read_only: bool,
    pub(crate) entrance: Entrance,
    pub(crate) client: String,
    /// Whether the name is one that the person allowed through OAuth, or the server's own.
    pub(crate) client_verified: bool,
    pub(crate) retry: Option<(Retry, RequestBody)>,
}

/// The digest of a request's body, which is read only after its sender has been let in.
pub type RequestBody = Arc<OnceLock<Digest>>;

/// One attempt at a request that may be sent again.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Retry {
    pub(crate) key: Digest,
    /// A request may commit more than once.
    pub(crate) attempt: i64,
}

impl Actor {
    /// For someone who has proved who they are in another way than with an access secret.
    pub(crate) fn proven(user: UserName, entrance: Entrance) -> Self {
        Self {
            user,
            token: None,
            read_only: false,
            entrance,
            client: String::new(),
            client_verified: false,
            retry: None,
        }
    }

    /// The first admin, for a program that holds the database.
    pub(crate) fn of_the_operator(program: &str) -> Self {
        let user = "admin".parse().expect("the name is valid");
        Self { client: program.into(), client_verified: true, ..Self::proven(user, Entrance::Server) }
    }

    pub fn name(&self) -> &UserName {
        &self.user
    }

    pub fn token_id(&self) -> Option<i64> {
        self.token
    }

    /// Takes the caller's own word for what its program is, unless something better is known.
    #[must_use]
    pub fn claiming(mut self, client: &str) -> Self {
        if !self.client_verified {
            self.client = client.chars().filter(|c| !c.is_control()).take(NAME_CHARS).collect();
        }
        self
    }

    /// Of all the attempts that this user makes with one `request` and `body`, only one changes anything.
    pub fn once_for(self, request: &str, body: RequestBody) -> Result<Self> {
        let retry =
            Retry { key: Digest::of(format!("{} {request}", self.user)), attempt: i64::from_le_bytes(random_bytes()?) };
        Ok(Self { retry: Some((retry, body)), ..self })
    }

    pub(crate) fn retry(&self) -> Option<Retry> {
        let (retry, body) = self.retry.as_ref()?;
        let key = body.get().map_or(retry.key, |body| Digest::of(format!("{} {body}", retry.key)));
        Some(Retry { key, ..*retry })
    }

    pub(crate) fn attribution(&self) -> Attribution {
        Attribution { author: self.user.clone(), client: self.client.clone(), client_verified: self.client_verified }
    }

    /// How a revision arrives that would otherwise come by `route`. Nothing that a model does hides that it did.
    pub(crate) fn route(&self, route: Option<Route>) -> Route {
        match (self.entrance, route) {
            (Entrance::Ai, _) => Route::Ai,
            (_, Some(route)) => route,
            (Entrance::Cli, None) => Route::Cli,
            (Entrance::Browser, None) => Route::Dashboard,
            _ => Route::Api,
        }
    }

    pub(crate) fn check_may_write(&self) -> Result<()> {
        if self.read_only { Err(Error::ReadOnly) } else { Ok(()) }
    }
}

impl Registry {
    /// Lets a secret in at REST, the control plane or the pages. `client` is what the caller's program says it is.
    pub fn authenticate(&self, secret: &str, entrance: Entrance, client: &str) -> Result<Actor> {
        let catalog = self.catalog.load();
        let bearer = catalog.admit(&Digest::of(secret), (self.clock)())?;
        let (token, user) = (&bearer.token.details, bearer.user);
        let is_for_here = match token.kind {
            TokenKind::Personal | TokenKind::Login => entrance != Entrance::Browser && token.profile.is_none(),
            TokenKind::Browser => entrance == Entrance::Browser,
            TokenKind::Manage => entrance == Entrance::Ai,
            TokenKind::Connection => false,
        };
        if !is_for_here {
            return Err(Error::WrongAudience);
        }
        // A login is the CLI's. Whatever else shows its secret is not.
        let is_oauth =
            !bearer.token.client_id.is_empty() && (token.kind == TokenKind::Manage || entrance == Entrance::Cli);
        let vouched = match Url::parse(&bearer.token.client_id).ok().as_ref().and_then(Url::host_str) {
            _ if entrance == Entrance::Browser => Some("the browser".to_owned()),
            Some(host) if is_oauth => Some(format!("{} ({host})", token.name)),
            _ => is_oauth.then(|| token.name.clone()),
        };
        let actor = Actor {
            token: Some(token.id),
            read_only: token.read_only,
            client_verified: vouched.is_some(),
            client: vouched.unwrap_or_default(),
            ..Actor::proven(user.name.clone(), entrance)
        };
        Ok(actor.claiming(client))
    }
}
