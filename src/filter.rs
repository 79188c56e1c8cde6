//! The one way through: bytes, message, evidence, score, verdict. It does no I/O.

use std::{
    cell::LazyCell,
    panic::{AssertUnwindSafe, catch_unwind},
};

use anyhow::{Context as _, Result};
use bytes::Bytes;

use crate::{
    attachment::{self, Findings},
    config::Settings,
    context::Context,
    evidence::{Evidence, Identity, brands::Brands},
    limit::Limit,
    message::Message,
    model::{Bundle, Model, Runtime},
    policy::{Action, Case, Category, Policy, Popular, rules},
    score::{Reason, Rule, Score},
    verdict::Verdict,
};

pub struct Filter {
    pub settings: Settings,
    pub model: Model,
    brands: Brands,
    popular: Popular,
}

/// Reads a message for scoring or training alike.
pub fn read(raw: &Bytes, settings: &Settings) -> Message {
    let most = settings.limits.message_bytes();
    let mut message = Message::read(&raw.slice(..raw.len().min(most)));
    if raw.len() > most {
        message.limits.insert(Limit::MessageBytes);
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
        let popular = settings
            .identity
            .popular_domains
            .as_deref()
            .map(Popular::read)
            .transpose()?
            .unwrap_or_default();
        Ok(Self { brands: Brands::new(&settings.identity.brands), settings, model, popular })
    }

    /// Runs the neural members once, so that one that cannot run fails now and not on mail.
    pub fn warm_up(self) -> Result<Self> {
        let message =
            Message::read(&Bytes::from_static(b"From: weir@example.com\n\nhttps://example.com"));
        let evidence = Evidence::gather(&message, &Context::default(), &self.brands);
        for (member, _) in self.model.terms(&evidence) {
            self.model
                .run(member, &evidence)
                .with_context(|| format!("cannot run the model's {}", member.key()))?;
        }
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
        contain(&policy, || {
            let message = read(raw, &self.settings);
            let evidence = Evidence::gather(&message, context, &self.brands);
            self.weigh(
                &mut self.case(&message, context, &evidence),
                self.settings.model.cascade,
                so_far,
            )
        })
    }

    /// Runs every member and reads every attachment, and hands over all that it found.
    pub fn examine<T>(
        &self,
        message: &Message,
        context: &Context,
        report: impl FnOnce(Verdict, &Case) -> T,
    ) -> T {
        let evidence = Evidence::gather(message, context, &self.brands);
        let mut case = self.case(message, context, &evidence);
        report(self.weigh(&mut case, false, |_| {}), &case)
    }

    fn case<'a>(
        &'a self,
        message: &'a Message,
        context: &'a Context,
        evidence: &'a Evidence,
    ) -> Case<'a> {
        let proof = context.authentication.proof(&message.headers);
        let sender = Identity::of(message, proof, &self.brands);
        Case { message, context, evidence, sender, files: Findings::cheap(message) }
    }

    /// With `cascade`, a costly stage runs only if what is still to come could change the action.
    fn weigh(&self, case: &mut Case, cascade: bool, mut so_far: impl FnMut(Verdict)) -> Verdict {
        let (evidence, policy) =
            (case.evidence, &Policy { settings: &self.settings, context: case.context });
        let is_phishing = LazyCell::new(|| self.model.leans_to_phishing(evidence));
        let verdict = |score: &Score, case: &Case| Verdict {
            limits: case.limits(),
            ..Verdict::new(score.clone(), policy, || *is_phishing)
        };
        let matters = |score: &Score, down: f32, up: f32| {
            !cascade || policy.differs(score.points() - down, score.points() + up)
        };

        let mut score = self.model.base(evidence);
        let (base, fitted_reasons) = (score.points(), score.reasons.len());
        score.reasons.extend(rules::apply(case, &self.settings, &self.popular));
        let mut reach: f32 = self.model.terms(evidence).map(|(_, term)| term.bound).sum();

        let may_be_blocked = !self.settings.block.links.is_empty();
        if attachment::has_costly(case.message)
            && (may_be_blocked
                || matters(&score, reach, reach + rules::most_from_costly_files(&score)))
        {
            so_far(verdict(&score, case));
            case.files.add_costly(case.message);
            score.reasons.truncate(fitted_reasons);
            score.reasons.extend(rules::apply(case, &self.settings, &self.popular));
        }
        if matters(&score, reach, reach) {
            so_far(verdict(&score, case));
        }
        for (member, term) in self.model.terms(evidence) {
            if !matters(&score, reach, reach) {
                break;
            }
            reach -= term.bound;
            match self.model.run(member, evidence) {
                Ok(output) => {
                    score.outputs[member] = output;
                    score.add(member, output.map_or(0.0, |output| term.points(output, base)), None);
                }
                Err(error) => {
                    score.add(Rule::ScanError, 0.0, Some(&error.to_string()));
                    return delivered(verdict(&score, case), policy);
                }
            }
        }
        verdict(&score, case)
    }

    /// The verdict for a scan that ran out of time. Weir's own trouble holds or refuses no mail.
    pub fn out_of_time(&self, so_far: Option<Verdict>, context: &Context) -> Verdict {
        let unscanned = || Verdict {
            limits: context.limits.clone(),
            ..Verdict::unscored(Action::Accept, Category::Ham)
        };
        let mut verdict = so_far.unwrap_or_else(unscanned);
        verdict.reasons.push(Reason::new(Rule::ScanDeadline, 0.0, None));
        verdict.limits.insert(Limit::ScanTime);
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
