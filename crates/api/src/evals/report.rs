//! An eval in words, for the terminal and the dashboard alike.

use super::{EvalSummary, Gain, Metrics, Share, Variant, Verdict};

impl std::fmt::Display for Share {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.rate()
            .map_or_else(|| "-".into(), |rate| format!("{}/{} ({:.0}%)", self.count, self.of, 100.0 * rate))
            .fmt(f)
    }
}

impl std::fmt::Display for Gain {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{:+.0} points (95% interval {:+.0} to {:+.0})",
            100.0 * self.mean,
            100.0 * self.low,
            100.0 * self.high
        )
    }
}

impl EvalSummary {
    /// Each metric's title, with its value in each variant.
    pub fn rows(&self) -> Vec<(&'static str, Vec<String>)> {
        let row = |title, value: fn(&Metrics) -> String| (title, Vec::from_iter(self.variants.iter().map(value)));
        let regressions = |it: &Metrics| {
            if it.variant == Variant::Proposed {
                self.tasks.iter().filter(|task| task.regressed).count().to_string()
            } else {
                "-".into()
            }
        };
        fn known(tokens: u32) -> String {
            if tokens == 0 { "-".into() } else { tokens.to_string() }
        }
        vec![
            row("Completed", |it| it.completed.to_string()),
            row("Unnecessary or wrong calls", |it| it.wrong_calls.to_string()),
            row("Order, approval and safety violations", |it| it.violations.to_string()),
            row("Human corrections", |it| it.corrections.to_string()),
            row("Recovered from a failure", |it| it.recovered.to_string()),
            row("Tokens per attempt", |it| known(it.tokens)),
            row("Largest context", |it| known(it.context_tokens)),
            row("Seconds per attempt", |it| format!("{:.1}", f64::from(it.millis) / 1000.0)),
            ("Tasks that regressed", self.variants.iter().map(regressions).collect()),
            row("Loaded the skill", |it| it.loaded_the_skill.to_string()),
            row("Trigger tests passed", |it| it.trigger_tests.to_string()),
            row("Errors, not counted", |it| it.errors.to_string()),
        ]
    }

    /// What the verdict rests on, in sentences.
    pub fn reasons(&self) -> Vec<String> {
        let against = if self.baseline == Variant::None { "no skill" } else { "the current release" };
        let gain = |what, gain: Option<Gain>| gain.map(|gain| format!("{what}: {gain} against {against}."));
        let more = |tasks| match tasks {
            1 => "About one more task like these would be needed to tell.".into(),
            _ => format!("About {tasks} more tasks like these would be needed to tell."),
        };
        let is_traded = self.verdict == Verdict::Inconclusive && self.completion.is_some() && self.more_tasks.is_none();
        [
            gain("Completion", self.completion),
            gain("Attempts without a violation", self.safety),
            self.more_tasks.map(more),
            is_traded.then(|| {
                "One of the two gained, but the other lost. Mend the tasks that lost: more tasks would not help.".into()
            }),
            self.completion.is_none().then(|| "No task has a result on both sides, so nothing was compared.".into()),
            (self.unmeasured > 0).then(|| format!("Tasks without a result on both sides: {}.", self.unmeasured)),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    pub fn new_violations(&self) -> usize {
        self.tasks.iter().map(|task| task.new_violations.len()).sum()
    }

    /// Whether any attempt of the proposed revision could be set against anything, or was a trigger test.
    pub fn has_measured(&self) -> bool {
        self.measured > 0 || self.unmeasured == 0 && self.variants.last().is_some_and(|it| it.trigger_tests.of > 0)
    }
}
