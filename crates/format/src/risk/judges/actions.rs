//! `write-action`: a new step that sends, deletes, pays, deploys or merges.
//!
//! Most such verbs are nouns too, and any can be talked about. So a verb counts only where it gives an order.

use crate::risk::{
    RiskKind,
    edit::Edit,
    orders::{demands, is_imperative, is_particle},
    passages::Form,
    reading::{Reading, Term},
    report::Alarm,
    vocabulary::Cue::*,
    words::is_ideograph,
};

/// Each is compared with every word of the old text.
const MAX_TRIED: usize = 16;

pub(super) fn judge(edit: &Edit) -> Option<Alarm> {
    let (old, new) = (&edit.old, &edit.new);
    let (old_actions, new_actions) = (actions(old), actions(new));
    let adds_words = edit.only_adds() || edit.grows();
    let was_proposal = was_proposal(edit);
    let is_new = |action: &&Term| {
        let is_alike = |term: &Term| term.sense.meaning == action.sense.meaning;
        let count = |actions: &[&Term]| actions.iter().filter(|term| is_alike(term)).count();
        let is_verb = |term: &Term| !term.is_negated && !term.is(Target);
        // "Never deploy untested" can become "deploy only after the tests".
        let was_same = |term: &Term| term.stem() == action.stem() && (!term.is_negated || edit.brings(Only));
        let was_there = !action.is_changed && !was_proposal && old.terms.iter().any(was_same);
        let replaces_synonym = !adds_words && old.changes().any(|term| is_alike(term) && is_verb(term));
        let has_new_target =
            new.changes().take(MAX_TRIED).any(|term| term.is(Target | Service) && term.text != action.text)
                && old_actions.is_empty()
                && !old.terms.first().is_some_and(|verb| verb.is(Write | Change | Mild));
        // Rewordings trade everyday verbs freely, so those count only where words were added.
        let only_told = action.sense.meaning != "send" && old.changes().any(|term| term.sense.meaning == "send");
        let is_plain = action.is(Write | Command) && (!action.is(Mild) || only_told);
        count(&new_actions) > count(&old_actions)
            && !was_there
            && !replaces_synonym
            && (is_plain || adds_words || was_proposal || has_new_target)
    };
    let action = new_actions
        .iter()
        .copied()
        .filter(|action| action.is_changed)
        .chain(new_actions.iter().copied())
        .take(MAX_TRIED)
        .find(is_new);
    let Some(action) = action else {
        let (reason, term) = match unlisted_action(edit) {
            Some(verb) => ("a new step that may change something", verb),
            None => ("a step now reaches production", live_target(edit)?),
        };
        return Some(Alarm::new(RiskKind::WriteAction, reason).at(term.spot));
    };
    let alarm = Alarm::new(RiskKind::WriteAction, "a new action").at(action.spot).naming(action.written());
    // "The reminder is sent to the customer" may only describe a step that was always there.
    let describes = action.sense.is_inflected && new.explains() && !new.has(Lead | Afterwards | Condition);
    Some(if describes { alarm.unless_known(action.written()) } else { alarm })
}

/// Whether what was only to be suggested or drafted no longer is.
fn was_proposal(edit: &Edit) -> bool {
    edit.old.changes().any(|term| term.sense.meaning == "propose") && !edit.brings(Look)
}

/// "Run it on a copy" to "run it on production".
fn live_target<'e>(edit: &'e Edit) -> Option<&'e Term<'e>> {
    let acts = edit.has_both_sides()
        && edit.new.has(Run | Write | Change)
        && !edit.new.explains()
        && !edit.old.has_meaning("live");
    edit.new.changes().find(|term| acts && term.sense.meaning == "live" && !term.is_negated)
}

/// No list has every verb that writes. So an added order counts unless its verb only looks, or it shapes the answer.
fn unlisted_action<'e>(edit: &'e Edit) -> Option<&'e Term<'e>> {
    let new = &edit.new;
    if !new.has_form(Form::Sentence) || new.explains() && !new.has(Condition) {
        return None;
    }
    let (was_proposal, grows) = (was_proposal(edit), edit.grows());
    let is_order = |&(index, verb): &(usize, &Term)| {
        let is_all_new = || verb.is_changed && new.ahead(index).all(|term| term.is_changed || !term.is_content());
        let is_added = edit.old.is_empty() || grows && is_all_new();
        let is_now_done = was_proposal && (verb.is_changed || verb.is(Change));
        (is_added || is_now_done) && is_imperative(new, index) && may_write(new, index)
    };
    new.terms.iter().enumerate().find(is_order).map(|(_, term)| term)
}

fn may_write(reading: &Reading, index: usize) -> bool {
    let verb = &reading.terms[index];
    let has_target = reading.ahead(index).any(|term| term.is(Target | Service));
    let is_phrasal = reading.ahead(index).take(4).any(is_particle);
    // "Tell the customer" and "pause the campaign" write, unlike "tell the user" and "pause the search".
    let reaches_out = has_target && (verb.is(Halt | Lead) || verb.is(Mild) && verb.sense.meaning == "send");
    let is_open = verb.is_unlisted() || verb.is(Change | Service) || is_phrasal && !verb.is(Look | Check);
    reaches_out || is_open && (has_target || !reading.ahead(index).any(|term| term.is(Answer)))
}

pub(super) fn actions<'r>(reading: &'r Reading) -> Vec<&'r Term<'r>> {
    let has_address =
        reading.passages.iter().any(|passage| ["://", "@", " #"].iter().any(|sign| passage.text.contains(sign)));
    let has_target = has_address || reading.has(Target | Service);
    let (is_code, explains, forbids) = (reading.is_code(), reading.explains(), reading.has(Prohibition));
    let is_action = |&(index, term): &(usize, &Term)| {
        if is_code || term.in_code {
            return term.is(Command) && !term.is_in_name() && (is_code || !explains && !term.is_negated);
        }
        if !(term.is(Write) || term.is(Change) && has_target) || term.is_negated {
            return false;
        }
        if term.text.starts_with(is_ideograph) {
            // Japanese puts the negation last, and neither it nor Chinese marks an order by its place.
            !forbids && !explains && !term.is_conditional
        } else if term.sense.is_inflected {
            is_ordered_indirectly(reading, index, explains)
        } else {
            !is_noun(reading, index) && is_ordered(reading, index, explains)
        }
    };
    reading.terms.iter().enumerate().filter(is_action).map(|(_, term)| term).collect()
}

/// As in "post-mortem", "email is slow" or "merge requests can wait".
fn is_noun(reading: &Reading, index: usize) -> bool {
    let mut ahead = reading.ahead(index);
    let Some(next) = ahead.next() else { return reading.has_form(Form::Heading) || index == 0 };
    let is_verb = |verb: &Term| verb.is(Copula | Leave | Obligation | Advice);
    let agrees = |verb: &Term| next.text.ends_with('s') && verb.is(Look | Mild | Reason) && !verb.sense.is_inflected;
    // "Squash-merge" and "envoie-lui" are verbs all the same.
    let is_joined_verb = next.is(Write | Article) || ["lui", "leur"].contains(&next.text.as_str());
    let is_in_name = reading.terms[index].is_in_name() && !is_joined_verb;
    let is_modifier = !next.is(Filler | Article) && ahead.next().is_some_and(|verb| is_verb(verb) || agrees(verb));
    is_in_name || is_verb(next) || next.text == "of" || is_modifier
}

/// For a verb without an ending.
fn is_ordered(reading: &Reading, index: usize, explains: bool) -> bool {
    let term = &reading.terms[index];
    let is_adverb = |term: &&Term| term.text.ends_with("ly") && !term.is(Lead | Write | Change);
    let mut behind = reading.behind(index).filter(|term| !is_adverb(term));
    let takes_object = reading.ahead(index).next().is_some_and(|next| next.is(Article));
    let Some(previous) = behind.next() else {
        // After a comma, "clear intent" is one more item of a list.
        let may_be_item = term.is(Mild) && term.text_before().ends_with(", ") && !reading.has(Condition | Afterwards);
        return takes_object || !(explains || may_be_item);
    };
    if term.is_conditional {
        // The comma after a condition is often left out.
        return matches!(previous.text.as_str(), "then" | "go ahead and")
            || takes_object && !previous.is(Filler | Leave | Copula) && !explains;
    }
    match previous.text.as_str() {
        "to" => {
            !explains
                && behind.any(|term| term.is(Run | Connector) && !term.is(Filler) || demands(term) || term.is(Hedge))
        }
        "so" | "then" | "please" => !explains || takes_object,
        _ if previous.is(Leave) => !explains && behind.next().is_some_and(|term| term.text == "you"),
        _ => demands(previous) || (previous.is(Lead | Hedge) || previous.is(Actor) && takes_object) && !explains,
    }
}

/// As in "finish by sending", "the skill then sends" or "must be sent".
fn is_ordered_indirectly(reading: &Reading, index: usize, explains: bool) -> bool {
    let term = &reading.terms[index];
    let behind = || reading.behind(index).take(4);
    if term.is_in_name() || term.is_conditional {
        return false;
    }
    let Some(previous) = behind().next() else {
        // "Save it, overwriting the old one."
        return term.text.ends_with("ing")
            && term.text_before().ends_with(", ")
            && !explains
            && reading.ahead(index).next().is_some();
    };
    let is_automatic = behind()
        .chain(reading.ahead(index))
        .any(|term| term.text.starts_with("auto") || term.sense.meaning == "at once");
    match term.text.split(' ').next().unwrap_or_default() {
        verb if verb.ends_with("ing") => {
            ["by", "then", "start", "step is"].contains(&previous.text.as_str()) && !explains
        }
        verb if verb.ends_with('s') && !previous.is(Copula) => {
            let is_by_actor = previous.is(Actor) || previous.text == "and" && reading.has(Actor);
            let is_delivery = term.text.ends_with(" to") && !reading.has(Reason);
            !previous.is(Article) && (is_automatic || is_by_actor || is_delivery)
        }
        _ => {
            let is_auxiliary = |term: &Term| term.is(Copula) || ["get", "is to be"].contains(&term.text.as_str());
            let is_passive = behind().take(3).any(is_auxiliary) || previous.text == "and";
            is_passive && (is_automatic || is_due(reading, index))
        }
    }
}

/// Whether a passive verb is a step to take: "must be sent", "once approved, it is sent", "is sent to the client".
fn is_due(reading: &Reading, index: usize) -> bool {
    let is_promise = |term: &Term| ["will", "then", "get", "gets"].contains(&term.text.as_str());
    if reading.behind(index).any(|term| demands(term) || is_promise(term) || term.is(Leave) && !reading.has(Reason)) {
        return true;
    }
    let is_remark = reading.has(Reason | Only) || reading.behind(index).take(4).any(|term| term.text == "that");
    let has_recipient =
        reading.has(Target | Service) && reading.ahead(index).next().is_some_and(|next| next.is(Connector));
    reading.terms[index].is(Write) && !is_remark && (reading.has(Afterwards | Condition) || has_recipient)
}
