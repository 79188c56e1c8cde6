//! What Weir concluded about one message.

use serde::Serialize;

use crate::{
    limit::Exceeded,
    policy::{Action, Category, Policy, rules},
    score::{Outputs, Reason, Rule, Score},
};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    pub score: f32,
    pub action: Action,
    pub category: Category,
    /// They add up to the score. The strongest accusation comes first.
    pub reasons: Vec<Reason>,
    pub models: Outputs,
    #[serde(skip)]
    pub limits: Exceeded,
}

impl Verdict {
    pub fn new(mut score: Score, policy: &Policy, is_phishing: impl FnOnce() -> bool) -> Self {
        rules::ensure_tagged(&mut score, policy.settings.thresholds.tag);
        let (points, action) = (score.points(), policy.action(&score));
        let category = match policy.is_junk(points) {
            false => Category::Ham,
            true if score.has(Rule::Gtube) => Category::Spam,
            true if score.rules().any(Rule::is_decisive) || is_phishing() => Category::Phish,
            true => Category::Spam,
        };
        score.reasons.sort_by(|a, b| b.points.total_cmp(&a.points));
        Self {
            score: points,
            action,
            category,
            reasons: score.reasons,
            models: score.outputs,
            limits: Exceeded::new(),
        }
    }

    pub fn unscored(action: Action, category: Category) -> Self {
        Self {
            score: 0.0,
            action,
            category,
            reasons: Vec::new(),
            models: Outputs::default(),
            limits: Exceeded::new(),
        }
    }

    pub fn has(&self, name: impl Into<&'static str>) -> bool {
        let name = name.into();
        self.reasons.iter().any(|reason| reason.name == name)
    }
}
