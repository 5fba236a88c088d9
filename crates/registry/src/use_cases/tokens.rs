use jiff::Timestamp;
use skillyard_api::{IssuedToken, NewToken, Token, TokenKind, Tokens, UserKind};
use skillyard_format::{Digest, UserName};

use super::{check_note, connections::LONGEST};
use crate::{
    Actor, Error, NAME_CHARS, Registry, Result,
    change::Change,
    credentials::new_secret,
    event::{Event, Table},
    rights::MayManageAccount,
    store::{
        self,
        tokens::{Purpose, Secret},
    },
};

impl Registry {
    /// Those that are neither revoked nor expired, connected clients and browser sessions included.
    pub async fn tokens(&self, actor: &Actor, user: &UserName) -> Result<Tokens> {
        let account = self.catalog.load().may_manage_account(actor, user)?;
        self.flush_unless_busy().await?;
        Ok(Tokens { tokens: store::tokens::of_user(&mut *self.store.reader().await?, &account, (self.clock)()).await? })
    }

    /// The clients that anyone has allowed through OAuth, newest first, before the one with this id.
    pub async fn connected_clients(&self, actor: &Actor, before: Option<i64>, limit: usize) -> Result<Tokens> {
        let (admin, page) =
            (self.catalog.load().admin(actor, "list connected clients")?, (before.unwrap_or(i64::MAX), limit));
        self.flush_unless_busy().await?;
        Ok(Tokens {
            tokens: store::tokens::connections(&mut *self.store.reader().await?, &admin, page, (self.clock)()).await?,
        })
    }

    pub async fn create_token(&self, actor: &Actor, user: &UserName, new: &NewToken) -> Result<IssuedToken> {
        check_note("token's name", &new.name, NAME_CHARS)?;
        let mut change = self.begin(actor).await?;
        let account = change.catalog.may_manage_account(actor, user)?;
        let holder = change.catalog.user(user)?;
        if holder.kind == UserKind::Group {
            return Err(Error::Invalid(format!("{user} is a group. Create a token for one of its members.")));
        }
        if holder.disabled {
            return Err(Error::Invalid(format!("{user} is disabled. Run `skillyard user enable {user}` first.")));
        }
        if new.manage && new.profile.is_some() {
            return Err(Error::Invalid("a token is for a profile or for the control plane, not for both".into()));
        }
        if let Some(name) = &new.profile {
            change
                .catalog
                .profiles
                .get(name)
                .filter(|profile| holder.may_use(profile))
                .ok_or_else(|| Error::not_found("profile", format!("{name} for {user}")))?;
        }
        // A token must not outlast the one that made it, nor keep someone in whom the provider has shut out.
        let until_next_sign_in = holder.provider_id.as_ref().map(|_| change.tx.now + LONGEST);
        let expires_at =
            [new.expires_at, chosen_expiry(&change, actor), until_next_sign_in].into_iter().flatten().min();
        if expires_at.is_some_and(|expiry| expiry <= change.tx.now) {
            return Err(Error::Invalid("the expiry is in the past".into()));
        }
        let details = Token {
            profile: new.profile.clone(),
            read_only: new.read_only,
            ..blank(
                &change,
                user,
                if new.manage { TokenKind::Manage } else { TokenKind::Personal },
                &new.name,
                expires_at,
            )
        };
        let issued = issue(&mut change, &account, details, "", (Purpose::Access, "")).await?;
        change.commit().await?;
        Ok(issued)
    }

    /// Ends a token, a connected client, a browser session or a sign-in link.
    pub async fn revoke_token(&self, actor: &Actor, id: i64) -> Result<()> {
        let mut change = self.begin(actor).await?;
        change.catalog.acting(actor)?;
        let token = store::tokens::get(change.tx.connection(), id).await?;
        let allowed =
            token.and_then(|token| Some((change.catalog.may_manage_account(actor, &token.user).ok()?, token)));
        let (account, token) = allowed.ok_or_else(|| Error::not_found("token", id))?;
        revoke(&mut change, &account, &token, "asked for").await?;
        change.commit().await.map(drop)
    }

    /// Without the log's lock, so a change that uses the secret up must look again.
    pub(super) async fn find_secret(&self, hash: Digest, purpose: Purpose) -> Result<Option<Secret>> {
        store::tokens::find_secret(&mut *self.store.reader().await?, hash, purpose, (self.clock)()).await
    }
}

/// The expiry that someone gave the actor's token. A login or a session is the person themselves.
pub(super) fn chosen_expiry(change: &Change<'_>, actor: &Actor) -> Option<Timestamp> {
    let own = &change.catalog.tokens.get(&actor.token?)?.details;
    own.expires_at.filter(|_| own.kind == TokenKind::Personal)
}

/// A token that is not narrowed, and not yet stored.
pub(super) fn blank(
    change: &Change<'_>,
    user: &UserName,
    kind: TokenKind,
    name: &str,
    expires_at: Option<Timestamp>,
) -> Token {
    let (user, name, created_at) = (user.clone(), name.to_owned(), change.tx.now);
    Token { id: 0, user, kind, name, profile: None, read_only: false, created_at, expires_at, last_used_at: None }
}

/// Stores the token with its first secret, which lasts as long as the token does.
pub(super) async fn issue(
    change: &mut Change<'_>,
    account: &MayManageAccount,
    mut details: Token,
    client_id: &str,
    secret: (Purpose, &str),
) -> Result<IssuedToken> {
    store::tokens::insert(&mut change.tx, account, &mut details, client_id).await?;
    let token = add_secret(change, account, details.id, secret, details.expires_at).await?;
    change.record(
        Table::Token,
        details.id,
        Event::TokenCreated { token: details.clone(), client_id: client_id.to_owned() },
    );
    Ok(IssuedToken { token, details })
}

pub(super) async fn add_secret(
    change: &mut Change<'_>,
    account: &MayManageAccount,
    token: i64,
    (purpose, binding): (Purpose, &str),
    expires_at: Option<Timestamp>,
) -> Result<String> {
    let secret = new_secret()?;
    store::tokens::insert_secret(&mut change.tx, account, token, (Digest::of(&secret), purpose, binding), expires_at)
        .await?;
    Ok(secret)
}

pub(super) async fn revoke(
    change: &mut Change<'_>,
    account: &MayManageAccount,
    token: &Token,
    reason: &'static str,
) -> Result<()> {
    store::tokens::revoke(&mut change.tx, account, token.id).await?;
    change.record(Table::Token, token.id, Event::TokenRevoked { user: token.user.clone(), reason: reason.into() });
    Ok(())
}

pub(super) async fn revoke_all(
    change: &mut Change<'_>,
    account: &MayManageAccount,
    which: impl Fn(&Token) -> bool,
    reason: &'static str,
) -> Result<()> {
    let now = change.tx.now;
    for token in store::tokens::of_user(change.tx.connection(), account, now).await? {
        if which(&token) {
            revoke(change, account, &token, reason).await?;
        }
    }
    Ok(())
}
