//! The three ways to a browser session: a one-time link, a password, and a single sign-on provider.

use std::sync::LazyLock;

use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use jiff::SignedDuration;
use skillyard_api::{NewUser, SignInLink, Token, TokenKind, UserKind};
use skillyard_format::{Digest, UserName};
use tokio::sync::Semaphore;

use super::{groups, tokens, users};
use crate::{
    Actor, Entrance, Error, Registry, Result, blocking,
    catalog::{Catalog, User},
    change::Change,
    event::{Event, Table},
    rights::{IsAdmin, MayManageAccount},
    store::{self, tokens::Purpose},
};

pub const SESSION: SignedDuration = SignedDuration::from_hours(14 * 24);
pub const PASSWORD_CHARS: std::ops::RangeInclusive<usize> = 12..=256;
const LINK_NAME: &str = "sign-in link";
const INVITATION: SignedDuration = SignedDuration::from_hours(7 * 24);
/// The server's own link is printed where logs are kept.
const OPERATOR_LINK: SignedDuration = SignedDuration::from_mins(30);
/// How recent a sign-in must be to change a password or link a provider, so that a session left open cannot be made permanent.
const FRESH: SignedDuration = SignedDuration::from_mins(15);

/// Each hash takes 19 MiB and a core.
static HASHING: Semaphore = Semaphore::const_new(2);

/// What a single sign-on provider vouches for.
pub struct Identity {
    /// The issuer and the subject, which never change for a person.
    pub id: String,
    pub email: String,
    /// Some providers never say.
    pub email_verified: Option<bool>,
    pub groups: Vec<String>,
}

impl Registry {
    /// An invitation, or the way back in for someone who has lost their password.
    pub async fn create_sign_in_link(&self, actor: &Actor, name: &UserName) -> Result<SignInLink> {
        let mut change = self.begin(actor).await?;
        let admin = change.catalog.admin(actor, "make a sign-in link")?;
        if tokens::chosen_expiry(&change, actor).is_some() {
            return Err(Error::Invalid(
                "a token that expires cannot make a sign-in link, which would outlast it. Use `skillyard login`."
                    .into(),
            ));
        }
        let user = change.catalog.user(name)?.clone();
        if user.kind != UserKind::Person || user.disabled {
            return Err(Error::Invalid(format!(
                "only a person who is not disabled can sign in, and {name} is not one"
            )));
        }
        let expires_at = change.tx.now + if actor.entrance == Entrance::Server { OPERATOR_LINK } else { INVITATION };
        let account = admin.over_account(user.id);
        let is_link = |token: &Token| token.kind == TokenKind::Browser && token.name == LINK_NAME;
        tokens::revoke_all(&mut change, &account, is_link, "replaced").await?;
        let token = tokens::blank(&change, name, TokenKind::Browser, LINK_NAME, Some(expires_at));
        let issued = tokens::issue(&mut change, &account, token, "", (Purpose::Link, "")).await?;
        change.commit().await?;
        Ok(SignInLink { url: format!("{}/sign-in/link/{}", self.public_url, issued.token), expires_at })
    }

    /// Whom the link would sign in. Looking does not use it up, since mail scanners open links too.
    pub async fn link_holder(&self, link: &str) -> Result<UserName> {
        let secret = self.find_secret(Digest::of(link), Purpose::Link).await?;
        Ok(self.catalog.load().enabled(&secret.ok_or(Error::Unauthenticated)?.token.user)?.name.clone())
    }

    /// Gives the session's secret, as the other two ways do.
    pub async fn sign_in_with_link(&self, link: &str) -> Result<String> {
        let actor = Actor::proven(self.link_holder(link).await?, Entrance::Browser);
        let mut change = self.begin(&actor).await?;
        let (account, now) = (change.catalog.may_manage_account(&actor, &actor.user)?, change.tx.now);
        let secret = store::tokens::find_secret(change.tx.connection(), Digest::of(link), Purpose::Link, now).await?;
        tokens::revoke(&mut change, &account, &secret.ok_or(Error::Unauthenticated)?.token, "used").await?;
        start_session(change, &account, &actor).await
    }

    /// A wrong name takes as long as a wrong password, and gives the same error.
    pub async fn sign_in_with_password(&self, name: &str, password: String) -> Result<String> {
        static NOBODYS: LazyLock<String> = LazyLock::new(|| hash("").unwrap_or_default());
        let user = self.catalog.load().users.get(name).cloned();
        let stored = user.as_ref().and_then(|user| user.password_hash.clone());
        let verify = {
            let stored = stored.clone();
            move || {
                PasswordHash::new(stored.as_deref().unwrap_or(&NOBODYS))
                    .is_ok_and(|hash| Argon2::default().verify_password(password.as_bytes(), &hash).is_ok())
            }
        };
        let is_right = with_hashing(verify).await? && stored.is_some();
        let actor =
            Actor::proven(user.filter(|_| is_right).ok_or(Error::Unauthenticated)?.name.clone(), Entrance::Browser);
        let change = self.begin(&actor).await?;
        if change.catalog.acting(&actor)?.password_hash != stored {
            return Err(Error::Unauthenticated);
        }
        let account = change.catalog.may_manage_account(&actor, &actor.user)?;
        start_session(change, &account, &actor).await
    }

    /// A newcomer gets an account with no rights. Groups that name a claim follow the provider's word.
    ///
    /// `session` is the browser's, if it has one: it proves an account to be the person's own.
    pub async fn sign_in_with_provider(&self, identity: &Identity, session: Option<&Actor>) -> Result<String> {
        self.catch_up().await?;
        let own = session.filter(|session| self.has_just_signed_in(session)).map(Actor::name);
        let actor = Actor::proven(name_for(&self.catalog.load(), identity, own)?, Entrance::Browser);
        let (mut change, admin) = (self.begin(&actor).await?, IsAdmin::as_operator());
        let before = change.catalog.clone();
        let user = before.users.get(&actor.user);
        if name_for(&before, identity, own)? != actor.user || user.is_some_and(|user| user.disabled) {
            return Err(Error::Unauthenticated);
        }
        let id = match user {
            Some(user) => user.id,
            None => {
                users::add(&mut change, &admin, &NewUser { name: actor.user.clone(), admin: false, service: false })
                    .await?
            }
        };
        if user.is_none_or(|user| user.provider_id.as_ref() != Some(&identity.id)) {
            store::access::set_provider_id(&mut change.tx, &admin, id, &identity.id).await?;
            change.record(
                Table::User,
                id,
                Event::ProviderLinked { user: actor.user.clone(), provider_id: identity.id.clone() },
            );
        }
        for group in before.users.values().filter(|group| group.kind == UserKind::Group) {
            let Some(is_member) = group.provider_id.as_ref().map(|claim| identity.groups.contains(claim)) else {
                continue;
            };
            if is_member != user.is_some_and(|user| user.group_names.contains(&group.name)) {
                groups::set_member(&mut change, &admin, (id, &actor.user), group, is_member).await?;
            }
        }
        start_session(change, &admin.over_account(id), &actor).await
    }

    /// Sets the actor's own password, and ends their other browser sessions and unused links.
    pub async fn set_password(&self, actor: &Actor, password: String) -> Result<()> {
        if !PASSWORD_CHARS.contains(&password.chars().count()) {
            return Err(Error::Invalid(format!(
                "a password has {} to {} characters",
                PASSWORD_CHARS.start(),
                PASSWORD_CHARS.end()
            )));
        }
        // A first password is all that an invited person has to come back with.
        let is_first = self.catalog.load().acting(actor)?.password_hash.is_none();
        if actor.entrance != Entrance::Browser || !(is_first || self.has_just_signed_in(actor)) {
            return Err(Error::Invalid("to set a password, sign out and in again first".into()));
        }
        let hash = with_hashing(move || hash(&password)).await??;
        let mut change = self.begin(actor).await?;
        if change.catalog.acting(actor)?.provider_id.is_some() {
            return Err(Error::Invalid(
                "you sign in through your company's provider, and so have no password here".into(),
            ));
        }
        let account = change.catalog.may_manage_account(actor, &actor.user)?;
        store::access::set_password_hash(&mut change.tx, &account, &hash).await?;
        change.record(Table::User, account.user_id(), Event::PasswordSet { user: actor.user.clone() });
        let is_other = |token: &Token| token.kind == TokenKind::Browser && Some(token.id) != actor.token;
        tokens::revoke_all(&mut change, &account, is_other, "new password").await?;
        change.commit().await.map(drop)
    }

    fn has_just_signed_in(&self, actor: &Actor) -> bool {
        let catalog = self.catalog.load();
        let session = actor.token.and_then(|id| catalog.tokens.get(&id)).map(|token| &token.details);
        session.is_some_and(|it| it.kind == TokenKind::Browser && it.created_at + FRESH > (self.clock)())
    }
}

/// An existing account is linked if the person is signed in to it, or the provider vouches for an unclaimed address.
fn name_for(catalog: &Catalog, identity: &Identity, own: Option<&UserName>) -> Result<UserName> {
    let is_person = |user: &User| user.kind == UserKind::Person;
    if let Some(user) =
        catalog.users.values().find(|user| is_person(user) && user.provider_id.as_ref() == Some(&identity.id))
    {
        return Ok(user.name.clone());
    }
    let name: UserName =
        identity.email.to_ascii_lowercase().parse().map_err(|error| Error::Invalid(format!("{error}")))?;
    match catalog.users.get(&name) {
        _ if !name.as_str().contains('@') => Err(Error::Invalid("the provider gave no e-mail address".into())),
        Some(_) if own == Some(&name) => Ok(name),
        Some(user) if !is_person(user) || user.provider_id.is_some() || identity.email_verified != Some(true) => {
            Err(Error::Invalid(format!(
                "there is an account {name} already, and the provider does not vouch that it is yours. Ask an admin for a sign-in link, and then link single sign-on on your account page."
            )))
        }
        // Rights that are granted to the address later would go to whoever typed it.
        _ if identity.email_verified == Some(false) => {
            Err(Error::Invalid(format!("the provider has not verified {name}. Verify it there, and sign in again.")))
        }
        _ => Ok(name),
    }
}

async fn start_session(mut change: Change<'_>, account: &MayManageAccount, actor: &Actor) -> Result<String> {
    let token =
        tokens::blank(&change, &actor.user, TokenKind::Browser, "browser session", Some(change.tx.now + SESSION));
    let issued = tokens::issue(&mut change, account, token, "", (Purpose::Access, "")).await?;
    change.commit().await?;
    Ok(issued.token)
}

fn hash(password: &str) -> Result<String> {
    Ok(Argon2::default()
        .hash_password(password.as_bytes())
        .map_err(|error| Error::Internal(error.to_string()))?
        .to_string())
}

async fn with_hashing<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let turn = HASHING.acquire().await;
    blocking(move || (work(), turn).0).await
}
