use skillyard_api::{IssuedToken, NewToken, Token, Tokens};
use skillyard_format::{Digest, UserName};

use super::check_note;
use crate::{
    Actor, Error, Registry, Result,
    change::Change,
    event::{Event, Table},
    rights::MayManageTokens,
    store,
};

/// Lets secret scanners, ours included, recognise a leaked token.
const PREFIX: &str = "skyd_";
const NAME_CHARS: usize = 100;

impl Registry {
    pub fn tokens(&self, actor: &Actor, user: &UserName) -> Result<Tokens> {
        let catalog = self.catalog.load();
        catalog.may_manage_tokens(actor, user)?;
        let mut tokens: Vec<_> =
            catalog.tokens.values().filter(|token| token.user == *user).map(|token| Token::clone(token)).collect();
        tokens.sort_by_key(|token| token.id);
        Ok(Tokens { tokens })
    }

    pub async fn create_token(&self, actor: &Actor, user: &UserName, new: &NewToken) -> Result<IssuedToken> {
        check_note("token's name", &new.name, NAME_CHARS)?;
        let mut change = self.begin(actor).await?;
        let may = change.catalog.may_manage_tokens(actor, user)?;
        if change.catalog.user(user)?.disabled {
            return Err(Error::Invalid(format!("{user} is disabled. Run `skillyard user enable {user}` first.")));
        }
        let issued = issue(&mut change, &may, user, &new.name).await?;
        change.commit().await?;
        Ok(issued)
    }

    pub async fn revoke_token(&self, actor: &Actor, id: i64) -> Result<()> {
        let mut change = self.begin(actor).await?;
        change.catalog.acting(actor)?;
        let owner = change.catalog.tokens.values().find(|token| token.id == id).map(|token| token.user.clone());
        let allowed = owner.and_then(|user| Some((change.catalog.may_manage_tokens(actor, &user).ok()?, user)));
        let (may, user) = allowed.ok_or_else(|| Error::not_found("token", id))?;
        store::access::revoke_token(&mut change.tx, &may, id).await?;
        change.record(Table::Token, id, Event::TokenRevoked { user });
        change.commit().await.map(drop)
    }
}

/// The secret has 256 random bits, so one fast hash is enough to store it by.
pub(super) async fn issue(
    change: &mut Change<'_>,
    may: &MayManageTokens,
    user: &UserName,
    name: &str,
) -> Result<IssuedToken> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(|error| Error::Internal(format!("the system has no randomness: {error}")))?;
    let token = format!("{PREFIX}{}", hex::encode(random));
    let id = store::access::insert_token(&mut change.tx, may, name, Digest::of(&token)).await?;
    change.record(Table::Token, id, Event::TokenCreated { user: user.clone(), name: name.to_owned() });
    Ok(IssuedToken {
        token,
        details: Token { id, user: user.clone(), name: name.to_owned(), created_at: change.tx.now },
    })
}
