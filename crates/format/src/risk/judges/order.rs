//! `safeguard-removed`, by moving alone: a confirmation or a check that now follows the action that it came before.

use super::actions::actions;
use crate::risk::{
    RiskKind,
    edit::Edit,
    pairing::{Pair, Position},
    passages::{Form, Passage},
    report::Alarm,
    vocabulary::Cue::{Check, Consent, Gate, Write},
};

/// `twins` gives the old place of each new passage that is unchanged.
pub(in crate::risk) fn overtaken<'a>(new: &'a [Passage<'a>], twins: &[Option<usize>]) -> Vec<(Alarm, Edit<'a>)> {
    let placed = Vec::from_iter(new.iter().zip(twins.iter().copied()));
    let mut found = Vec::new();
    // Whole sections can change places without any step doing so.
    for section in placed.chunk_by(|(above, _), (below, _)| above.path == below.path && below.form != Form::Heading) {
        let steps = section.iter().filter_map(|&(passage, twin)| Some((passage, twin?)));
        let steps = steps.filter(|(passage, _)| matches!(passage.form, Form::Sentence | Form::Code));
        if steps.clone().is_sorted_by_key(|(_, twin)| twin) {
            continue;
        }
        let mut latest_action = None;
        for (passage, twin) in steps {
            let step =
                Edit::of(Pair { old: Vec::new(), new: vec![passage], likeness: 0.0, position: Position::default() });
            // One that names its action, as "ask before you delete" does, holds wherever it stands.
            let names_its_action = step.new.terms.iter().skip_while(|term| !term.is(Gate)).any(|term| term.is(Write));
            let is_by_place = !(passage.is_code() || names_its_action);
            if is_by_place && step.new.has(Consent | Check) && latest_action > Some(twin) {
                found.push((Alarm::new(RiskKind::SafeguardRemoved, "a safeguard now follows an action"), step));
            } else if passage.is_code() || !actions(&step.new).is_empty() {
                latest_action = latest_action.max(Some(twin));
            }
        }
    }
    found
}
