//! What was loaded, by whom, and how it went.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::RangeInclusive,
};

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use skillyard_api::{
    DayLoads, Loader, Loaders, OutcomeKind, ReleaseUsage, Right, Tally, ToolCalls, Usage, UsageOverview, UsageQuery,
};
use skillyard_format::SkillId;

use super::skills::find;
use crate::{
    Actor, Error, Registry, Result,
    loads::{PERSONAL_DAYS, SECONDS_PER_DAY},
    store::{self, loads::by},
};

const MOST_DAYS: u16 = 366;
const TALLIES: usize = 20;
const UNUSED: usize = 50;

impl Registry {
    pub async fn usage(&self, actor: &Actor, id: &SkillId, query: &UsageQuery) -> Result<Usage> {
        let (skill, catalog) = (self.readable(actor, id).await?, self.catalog.load_full());
        let (user, days) = (catalog.acting(actor)?, self.days_of(query).await?);
        let (first, mut connection) = (*days.start(), self.store.reader().await?);

        let loads: HashMap<i64, i64> = by(&mut connection, "revision", skill.id, first).await?.into_iter().collect();
        let reports = store::outcomes::sums(&mut connection, skill.id, start_of(first)).await?;
        let seen = loads.keys().map(|&revision| revision as u32).chain(reports.iter().map(|sum| sum.0));
        let revisions: BTreeSet<_> = seen.chain(skill.ledger.in_use()).collect();
        let of_release = |&revision: &u32| {
            let own = || reports.iter().filter(move |sum| sum.0 == revision);
            let count = |kind| own().filter(|sum| sum.1 == kind).map(|sum| sum.2).sum();
            ReleaseUsage {
                revision,
                state: skill.ledger.state_of(revision),
                loads: loads.get(&revision.into()).copied().unwrap_or(0),
                completed: count(OutcomeKind::Completed),
                failed: count(OutcomeKind::Failed),
                corrected: count(OutcomeKind::Corrected),
                approvals_asked: own().map(|sum| sum.3).sum(),
            }
        };
        let profile = |(name, count): (String, i64)| match catalog.profiles.get(name.as_str()) {
            _ if name.is_empty() => ("All of a person's profiles".into(), count),
            Some(profile) if user.may_use(profile) => (name, count),
            _ => ("Other profiles".into(), count),
        };
        Ok(Usage {
            days: each_day(days, by(&mut connection, "day", skill.id, first).await?),
            releases: revisions.iter().rev().map(of_release).collect(),
            profiles: largest(by(&mut connection, "profile", skill.id, first).await?.into_iter().map(profile)),
            clients: largest(by(&mut connection, "client", skill.id, first).await?),
            notes: store::outcomes::notes(&mut connection, skill.id, start_of(first)).await?,
        })
    }

    /// Of the collections that the actor may read.
    pub async fn usage_overview(&self, actor: &Actor, query: &UsageQuery) -> Result<UsageOverview> {
        let catalog = self.catalog.load_full();
        let user = catalog.acting(actor)?;
        let collections = match &query.collection {
            Some(name) => vec![catalog.may_read(actor, name)?.collection],
            None => catalog.collections.values().filter(|it| user.holds(Right::Read, it.name())).cloned().collect(),
        };
        let days = self.days_of(query).await?;
        let (first, mut connection) = (*days.start(), self.store.reader().await?);
        let loads = store::loads::by_skill(&mut connection, first).await?;
        let is_all = collections.len() == catalog.collections.len();
        let ids = (!is_all).then(|| collections.iter().map(|collection| collection.id).collect());
        let by_day = store::loads::by_day(&mut connection, first, ids).await?;

        let live = || collections.iter().flat_map(|collection| collection.shelf.releases());
        let unused = || live().filter(|release| !loads.contains_key(&release.key)).map(|release| &release.id);
        let mut loaded = Vec::from_iter(live().filter_map(|release| Some((&release.id, *loads.get(&release.key)?))));
        loaded.sort_by_key(|&(_, count)| Reverse(count));
        let mut rest = unused().filter(|&id| query.after.as_ref().is_none_or(|after| id > after));
        let page: Vec<_> = rest.by_ref().take(UNUSED).cloned().collect();
        // A search can say anything about anyone's work, so only admins see them.
        let (mut missed, mut calls) = Default::default();
        if user.admin && query.collection.is_none() {
            missed = store::loads::most_missed(&mut connection, first).await?;
            calls = store::connectors::calls(&mut connection, first, query.user.as_ref()).await?;
        }
        let of_a_day = |(day, user, [client, profile, tool], [calls, failed]): store::connectors::Calls| ToolCalls {
            day: date_of(day),
            user,
            client,
            profile,
            tool,
            calls,
            failed,
        };
        Ok(UsageOverview {
            days: each_day(days, by_day),
            most_loaded: largest(loaded.iter().take(TALLIES).map(|&(id, count)| (id.to_string(), count))),
            unused_count: unused().count(),
            next: rest.next().and(page.last().cloned()),
            unused: page,
            tool_calls: calls.into_iter().map(of_a_day).collect(),
            missed_searches: missed.into_iter().map(|(name, count)| Tally { name, count }).collect(),
        })
    }

    /// Whom to tell when a release is taken back.
    pub async fn loaders(&self, actor: &Actor, id: &SkillId) -> Result<Loaders> {
        let may = self.catalog.load().may_publish(actor, &id.collection)?;
        self.flush_unless_busy().await?;
        let mut connection = self.store.reader().await?;
        let skill = find(&mut connection, &may.collection, &id.name).await?;
        let rows = store::loads::loaders(&mut connection, skill.id, self.today() - PERSONAL_DAYS).await?;
        let loader = |(name, revision, day): (String, i64, i64)| {
            Some(Loader { user: name.parse().ok()?, revision: revision as u32, last_day: date_of(day) })
        };
        Ok(Loaders { loaders: rows.into_iter().filter_map(loader).collect() })
    }

    /// This node's counts are saved first, so that the answer holds them.
    async fn days_of(&self, query: &UsageQuery) -> Result<RangeInclusive<i64>> {
        if !(1..=MOST_DAYS).contains(&query.days) {
            return Err(Error::Invalid(format!("usage is shown for 1 to {MOST_DAYS} days")));
        }
        self.flush_unless_busy().await?;
        let today = self.today();
        Ok(today + 1 - i64::from(query.days)..=today)
    }
}

fn start_of(day: i64) -> Timestamp {
    Timestamp::from_second(day * SECONDS_PER_DAY).unwrap_or_default()
}

fn date_of(day: i64) -> Date {
    TimeZone::UTC.to_datetime(start_of(day)).date()
}

fn summed<K: Ord>(counts: impl IntoIterator<Item = (K, i64)>) -> BTreeMap<K, i64> {
    let mut sums = BTreeMap::new();
    counts.into_iter().for_each(|(key, count)| *sums.entry(key).or_default() += count);
    sums
}

fn each_day(days: RangeInclusive<i64>, loads: impl IntoIterator<Item = (i64, i64)>) -> Vec<DayLoads> {
    let loads = summed(loads);
    days.map(|day| DayLoads { day: date_of(day), loads: loads.get(&day).copied().unwrap_or(0) }).collect()
}

fn largest(counts: impl IntoIterator<Item = (String, i64)>) -> Vec<Tally> {
    let mut tallies: Vec<_> = summed(counts).into_iter().map(|(name, count)| Tally { name, count }).collect();
    tallies.sort_by_key(|tally| Reverse(tally.count));
    tallies.truncate(TALLIES);
    tallies
}
