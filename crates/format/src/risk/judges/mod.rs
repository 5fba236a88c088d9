//! One judge for each kind of risk that a passage can hold. Each sees one edit at a time.

mod actions;
mod commands;
mod order;
mod permissions;
mod safeguards;
mod softening;
mod systems;
mod thresholds;
mod waivers;

pub(super) use self::order::overtaken;
use super::{edit::Edit, report::Alarm};

pub(super) fn alarms(edit: &Edit) -> impl Iterator<Item = Alarm> {
    let judges = [thresholds::judge, actions::judge, permissions::judge, commands::judge, safeguards::judge];
    judges.into_iter().filter_map(|judge| judge(edit)).chain(systems::judge(edit))
}
