//! From points to an action.

mod case;
mod files;
mod impersonation;
mod lists;
mod popular;
pub mod rules;
mod sender;

use serde::Serialize;
use strum::{EnumIter, IntoStaticStr};

pub use case::Case;
pub use popular::Popular;

use crate::{
    config::Settings,
    context::{Context, Origin},
    score::{Rule, Score},
};

/// In order of severity.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, EnumIter, IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    Accept,
    Tag,
    Quarantine,
    Reject,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, EnumIter, IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Category {
    Ham,
    Spam,
    Phish,
}

impl Action {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Category {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_junk(self) -> bool {
        self != Self::Ham
    }
}

/// The thresholds as they apply to one message.
pub struct Policy<'a> {
    pub settings: &'a Settings,
    pub context: &'a Context,
}

impl Policy<'_> {
    pub fn is_junk(&self, points: f32) -> bool {
        points >= self.settings.thresholds.tag
    }

    pub fn action(&self, score: &Score) -> Action {
        let action = if score.rules().any(Rule::rejects) {
            Action::Reject
        } else {
            self.action_at(score.points())
        };
        match !self.context.origin.is_outgoing()
            && self.context.recipients.iter().any(|recipient| takes_complaints(recipient))
        {
            true => action.min(self.mildest_for_junk()),
            false => action,
        }
    }

    /// Whether anything would be decided differently at the two scores.
    pub fn differs(&self, low: f32, high: f32) -> bool {
        self.is_junk(low) != self.is_junk(high) || self.action_at(low) != self.action_at(high)
    }

    /// The most that is done with a message that must be delivered.
    pub fn mildest_for_junk(&self) -> Action {
        if self.context.origin.is_outgoing() { Action::Accept } else { Action::Tag }
    }

    fn action_at(&self, points: f32) -> Action {
        let Settings { thresholds, outgoing, .. } = self.settings;
        let reaches =
            |threshold: Option<f32>| threshold.is_some_and(|threshold| points >= threshold);
        match self.context.origin {
            Origin::Inbound if reaches(thresholds.reject) => Action::Reject,
            Origin::Inbound if points >= thresholds.quarantine => Action::Quarantine,
            Origin::Inbound if points >= thresholds.tag => Action::Tag,
            // A person at a mail program sees the refusal. A local program may not.
            Origin::Authenticated | Origin::Trusted if reaches(outgoing.reject) => Action::Reject,
            _ => Action::Accept,
        }
    }
}

/// Reports of junk quote it, and RFC 2142 wants these two mailboxes reachable.
fn takes_complaints(recipient: &str) -> bool {
    let mailbox = recipient.split(['@', '+']).next().unwrap_or_default();
    ["postmaster", "abuse"].iter().any(|name| mailbox.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests;
