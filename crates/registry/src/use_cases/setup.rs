//! What the server does by itself when it starts.

use skillyard_api::{NewUser, TokenKind, UserChange};

use super::{keys, tokens, users};
use crate::{
    Actor, Entrance, Error, Registry, Result,
    rights::IsAdmin,
    store::{self, tokens::Purpose},
};

const TOKEN_NAME: &str = "admin.token";

impl Registry {
    /// The first admin, acting from inside the server's process.
    pub fn operator(&self) -> Actor {
        Actor::of_the_operator("skillyard serve")
    }

    /// Creates the first admin with a token, and the signing key, unless there is one. With `recover`, that admin is let in again if need be.
    ///
    /// `keep` gets the secret before the commit, so there is never an admin whose only token was lost.
    pub async fn ensure_admin(&self, recover: bool, keep: impl FnOnce(&str) -> std::io::Result<()>) -> Result<()> {
        let (actor, admin) = (self.operator(), IsAdmin::as_operator());
        // Without the log's lock, which a damaged log cannot give.
        if !recover && self.catalog.load().users.contains_key(&actor.user) {
            return Ok(());
        }
        let mut change = self.begin(&actor).await?;
        let id = match change.catalog.users.get(&actor.user) {
            None => {
                keys::add(&mut change, &admin).await?;
                users::add(&mut change, &admin, &NewUser { name: actor.user.clone(), admin: true, service: false })
                    .await?
            }
            Some(_) if !recover => return Ok(()),
            Some(_) => {
                users::apply(&mut change, &admin, &actor.user, UserChange { disabled: Some(false), admin: Some(true) })
                    .await?
            }
        };
        let account = admin.over_account(id);
        tokens::revoke_all(&mut change, &account, |token| token.name == TOKEN_NAME, "replaced").await?;
        let token = tokens::blank(&change, &actor.user, TokenKind::Personal, TOKEN_NAME, None);
        let issued = tokens::issue(&mut change, &account, token, "", (Purpose::Access, "")).await?;
        keep(&issued.token).map_err(|error| Error::Internal(format!("cannot save the admin's token: {error}")))?;
        change.commit().await.map(drop)
    }

    /// Whether there is no profile and no person has changed anything. An interrupted seeding leaves it so.
    pub async fn is_untouched(&self) -> Result<bool> {
        let mut connection = self.store.reader().await?;
        Ok(self.catalog.load().profiles.is_empty()
            && !store::events::any_other_than(&mut connection, Entrance::Server.as_str()).await?)
    }
}
