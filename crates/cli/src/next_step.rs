//! What to do after saving drafts, which depends on the collection's rules and the person's rights.

use skillyard_api::{Client, Collection, Right};
use skillyard_format::{CollectionName, SkillName};

/// Empty if the server does not say, since advice must not fail a command.
pub(crate) fn collections(client: &Client) -> Vec<Collection> {
    client.collections().map(|list| list.collections).unwrap_or_default()
}

pub(crate) fn after_saving(known: &[Collection], collection: &CollectionName, skill: &SkillName) -> String {
    let needs_others = |it: &Collection| it.settings.reviews > 0 || !it.rights.contains(&Right::Publish);
    match known.iter().any(|it| it.name == *collection && needs_others(it)) {
        true => {
            format!("These are drafts. Ask for their review, as with `skillyard review request {collection}/{skill}`.")
        }
        false => format!("Clients get the changes after `skillyard publish {collection}`."),
    }
}
