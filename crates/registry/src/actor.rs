use skillyard_format::{Digest, UserName};

use crate::{Registry, Result};

const CLIENT_CHARS: usize = 100;

/// The door through which a request came.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Entrance {
    Cli,
    Api,
    /// The server itself, at start-up.
    Server,
}

impl Entrance {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Cli => "cli",
            Self::Api => "api",
            Self::Server => "server",
        }
    }
}

/// Who is acting. It holds no rights: each use case looks them up afresh.
#[derive(Debug, Clone)]
pub struct Actor {
    pub(crate) user: UserName,
    /// The hash of the token that was shown, so that revoking it stops work in progress too.
    pub(crate) token: Option<Digest>,
    pub(crate) entrance: Entrance,
    pub(crate) client: String,
}

impl Actor {
    pub fn name(&self) -> &UserName {
        &self.user
    }
}

impl Registry {
    /// `client` is what the caller's program says it is.
    pub fn authenticate(&self, secret: &str, entrance: Entrance, client: &str) -> Result<Actor> {
        let token = Digest::of(secret);
        let user = self.catalog.load().holder_of(&token)?.name.clone();
        let client = client.chars().filter(|c| !c.is_control()).take(CLIENT_CHARS).collect();
        Ok(Actor { user, token: Some(token), entrance, client })
    }
}
