//! The Gitleaks rules, as the `secrets_scanner` crate ships them.
//!
//! That crate's own engine compiles every rule at start, which takes seconds and hundreds of megabytes. Here a rule is
//! compiled when one of its keywords first appears.

use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

/// Rules that go by what stands near a value, or that match things which are often not secret.
const DOUBTFUL: [&str; 11] = [
    "generic-api-key",
    "curl-auth-",
    "jwt",
    "-client-id",
    "sourcegraph-",
    "vapi-",
    "clipdrop-",
    "xai-",
    "mistral-",
    "deepseek-",
    "brave-",
];

pub(super) static CERTAIN: LazyLock<RuleSet> = LazyLock::new(|| RuleSet::new(false));
pub(super) static POSSIBLE: LazyLock<RuleSet> = LazyLock::new(|| RuleSet::new(true));

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct Bundled {
        rules: Vec<Rule>,
    }
    let bundled: Bundled =
        toml::from_str(secrets_scanner::rules::BUNDLED_RULES).expect("the crate checks its rules when it is built");
    // The crate's conversion of Kingfisher's rules drops their filters, and they then fire on ordinary documentation.
    let is_kept =
        |rule: &Rule| rule.path.is_none() && !rule.id.starts_with("kingfisher.") && rule.id != "my-internal-api-key";
    let ours = Rule {
        id: "skillyard-token".into(),
        regex: Pattern::from(r"\bskyd_[0-9a-f]{64}\b".to_owned()),
        keywords: vec!["skyd_".into()],
        ..Rule::default()
    };
    bundled.rules.into_iter().filter(is_kept).chain([ours]).collect()
});

#[derive(Default, Deserialize)]
#[serde(from = "String")]
pub(super) struct Pattern {
    source: String,
    compiled: OnceLock<Option<Regex>>,
}

impl From<String> for Pattern {
    fn from(source: String) -> Self {
        Self { source, compiled: OnceLock::new() }
    }
}

impl Pattern {
    /// The rules were written for Go, where classes such as `\w` are ASCII.
    pub(super) fn get(&self) -> Option<&Regex> {
        self.compiled.get_or_init(|| RegexBuilder::new(&self.source).unicode(false).build().ok()).as_ref()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Rule {
    pub(super) id: String,
    pub(super) regex: Pattern,
    pub(super) entropy: f64,
    pub(super) secret_group: Option<usize>,
    pub(super) allowlists: Vec<Allowlist>,
    keywords: Vec<String>,
    path: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Allowlist {
    pub(super) regexes: Vec<Pattern>,
    /// What the regexes are tried on, if not on the secret alone.
    pub(super) regex_target: Option<String>,
    pub(super) stopwords: Vec<String>,
}

pub(super) struct RuleSet {
    pub(super) rules: Vec<&'static Rule>,
    pub(super) keywords: AhoCorasick,
    /// For each keyword, the index of its rule.
    pub(super) owners: Vec<usize>,
}

impl RuleSet {
    fn new(doubtful: bool) -> Self {
        let rules: Vec<_> =
            RULES.iter().filter(|rule| DOUBTFUL.iter().any(|part| rule.id.contains(part)) == doubtful).collect();
        let (owners, keywords): (_, Vec<_>) = rules
            .iter()
            .enumerate()
            .flat_map(|(index, rule)| rule.keywords.iter().map(move |word| (index, word)))
            .unzip();
        let keywords =
            AhoCorasick::builder().ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA)).build(keywords);
        Self { rules, keywords: keywords.expect("a few hundred keywords fit"), owners }
    }
}
