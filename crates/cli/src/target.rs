use std::str::FromStr;

use skillyard_format::{CollectionName, InvalidName, SkillName};

/// `COLLECTION` or `COLLECTION/NAME`.
#[derive(Debug, Clone)]
pub(crate) struct Target {
    pub(crate) collection: CollectionName,
    pub(crate) skill: Option<SkillName>,
}

impl FromStr for Target {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        let (collection, skill) =
            text.split_once('/').map_or((text, None), |(collection, skill)| (collection, Some(skill)));
        Ok(Self { collection: collection.parse()?, skill: skill.map(str::parse).transpose()? })
    }
}
