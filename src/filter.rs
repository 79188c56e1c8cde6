//! The one way through: bytes, message, evidence, score, verdict. It does no I/O.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context as _, Result};
use bytes::Bytes;
use serde::Serialize;

use crate::{
    config::Settings,
    context::Context,
    evidence::Evidence,
    limit::Limit,
    message::Message,
    model::{Bundle, Model, Runtime},
    policy::{Action, Category, Policy, rules},
    score::{Member, Outputs, Reason, Rule, Score},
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
    pub limits: Vec<Limit>,
}

impl Verdict {
    pub fn new(mut score: Score, policy: &Policy, is_phishing: impl FnOnce() -> bool) -> Self {
        let (points, action) = (score.points(), policy.action(&score));
        let category = match policy.is_junk(points) {
            false => Category::Ham,
            true if !score.has(Rule::Gtube) && is_phishing() => Category::Phish,
            true => Category::Spam,
        };
        score.reasons.sort_by(|a, b| b.points.total_cmp(&a.points));
        Self {
            score: points,
            action,
            category,
            reasons: score.reasons,
            models: score.outputs,
            limits: Vec::new(),
        }
    }

    fn unscored(action: Action, category: Category) -> Self {
        Self {
            score: 0.0,
            action,
            category,
            reasons: Vec::new(),
            models: Outputs::default(),
            limits: Vec::new(),
        }
    }

    pub fn has(&self, name: impl Into<&'static str>) -> bool {
        let name = name.into();
        self.reasons.iter().any(|reason| reason.name == name)
    }
}

pub struct Filter {
    pub settings: Settings,
    pub model: Model,
}

/// Reads a message for scoring or training alike.
pub fn read(raw: &Bytes, settings: &Settings) -> Message {
    let most = settings.limits.message_bytes();
    let mut message = Message::read(&raw.slice(..raw.len().min(most)));
    if raw.len() > most {
        message.limits.push(Limit::MessageBytes);
    }
    let (subject, prefix) = (&mut message.headers.subject, settings.actions.subject_prefix.trim());
    if !prefix.is_empty() && subject.contains(prefix) {
        *subject = subject.replace(prefix, "").trim().to_owned();
    }
    message
}

impl Filter {
    pub fn load(settings: Settings) -> Result<Self> {
        let bundle = Bundle::open(settings.model.path.as_deref())?;
        let model = Model::new(bundle, Runtime::choose(&settings.model.onnx_runtime)?);
        Ok(Self { settings, model })
    }

    /// Runs the neural members once, so that one that cannot run fails now and not on mail.
    pub fn warm_up(self) -> Result<Self> {
        self.model.lstm(&[]).context("cannot run the model's LSTM")?;
        self.judge(
            &Bytes::from_static(b"From: Weir <weir@example.com>\n\nhttps://example.com"),
            &Context::default(),
        );
        Ok(self)
    }

    pub fn judge(&self, raw: &Bytes, context: &Context) -> Verdict {
        self.judge_in_stages(raw, context, |_| {})
    }

    /// Gives `so_far` the verdict of the cheap checks before any costly one starts.
    pub fn judge_in_stages(
        &self,
        raw: &Bytes,
        context: &Context,
        so_far: impl FnMut(Verdict),
    ) -> Verdict {
        let policy = Policy { settings: &self.settings, context };
        contain(&policy, || self.weigh(&read(raw, &self.settings), &policy, so_far))
    }

    fn weigh(
        &self,
        message: &Message,
        policy: &Policy,
        mut so_far: impl FnMut(Verdict),
    ) -> Verdict {
        let evidence = Evidence::gather(message, policy.context);
        let limits = [&policy.context.limits[..], &message.limits].concat();
        let mut score = self.model.base(&evidence);
        let base = score.points();
        rules::apply(message, &limits, &mut score);

        let is_phishing = std::cell::LazyCell::new(|| self.model.leans_to_phishing(&evidence));
        let verdict = |score| Verdict {
            limits: limits.clone(),
            ..Verdict::new(score, policy, || *is_phishing)
        };

        let term = self.model.bundle.lstm.term;
        let points = score.points();
        if !self.settings.model.cascade || policy.differs(points - term.bound, points + term.bound)
        {
            so_far(verdict(score.clone()));
            match self.model.lstm(&evidence.words) {
                Ok(output) => {
                    score.outputs[Member::Lstm] = Some(output);
                    score.add(Member::Lstm, term.points(output, base), None);
                }
                Err(error) => {
                    score.add(Rule::ScanError, 0.0, Some(&error.to_string()));
                    return delivered(verdict(score), policy);
                }
            }
        }
        verdict(score)
    }

    /// The verdict for a scan that ran out of time. Weir's own trouble holds or refuses no mail.
    pub fn out_of_time(&self, so_far: Option<Verdict>, context: &Context) -> Verdict {
        let unscanned = || Verdict {
            limits: context.limits.clone(),
            ..Verdict::unscored(Action::Accept, Category::Ham)
        };
        let mut verdict = so_far.unwrap_or_else(unscanned);
        verdict.reasons.push(Reason::new(Rule::ScanDeadline, 0.0, None));
        verdict.limits.push(Limit::ScanTime);
        delivered(verdict, &Policy { settings: &self.settings, context })
    }
}

fn delivered(verdict: Verdict, policy: &Policy) -> Verdict {
    Verdict { action: verdict.action.min(policy.mildest_for_junk()), ..verdict }
}

/// A message that causes a panic is tagged, so that breaking the filter is no way past it.
fn contain(policy: &Policy, scan: impl FnOnce() -> Verdict) -> Verdict {
    catch_unwind(AssertUnwindSafe(scan)).unwrap_or_else(|_| {
        let reason = Reason::new(Rule::ScanPanic, policy.settings.thresholds.tag, None);
        Verdict {
            score: reason.points,
            reasons: vec![reason],
            ..Verdict::unscored(policy.mildest_for_junk(), Category::Spam)
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_contained_and_the_message_tagged() {
        let policy = Policy { settings: &Settings::default(), context: &Context::default() };
        let verdict = contain(&policy, || panic!("a parser fault"));
        assert_eq!((verdict.action, verdict.score), (Action::Tag, 5.0));
        assert!(verdict.has(Rule::ScanPanic));
    }

    #[test]
    fn at_the_deadline_the_verdict_so_far_stands_but_the_mail_is_delivered() {
        let filter = Filter::load(Settings::default()).unwrap();
        let context = Context::default();
        let rejected = filter.judge(&format!("Subject: x\n\n{}\n", rules::GTUBE).into(), &context);
        assert_eq!(rejected.action, Action::Reject);
        let late = filter.out_of_time(Some(rejected.clone()), &context);
        assert_eq!((late.action, late.score), (Action::Tag, rejected.score));
        assert!(late.has(Rule::ScanDeadline));
        assert_eq!(filter.out_of_time(None, &context).action, Action::Accept);
    }
}
