//! Everything that the rules look at.

use crate::{
    attachment::Findings,
    auth::Proof,
    context::Context,
    evidence::{Evidence, Identity},
    limit::Exceeded,
    message::{Link, Message},
};

pub struct Case<'a> {
    pub message: &'a Message,
    pub context: &'a Context,
    pub evidence: &'a Evidence,
    pub sender: Identity<'a>,
    pub files: Findings,
}

impl Case<'_> {
    pub fn is_proven_brand(&self) -> bool {
        self.sender.proof == Proof::Proven && !self.sender.owners.is_empty()
    }

    /// Every link, shown or not, and each address that it leads on to.
    pub fn links(&self) -> impl Iterator<Item = &Link> {
        [&self.message.body.links, &self.message.unshown.links, &self.files.links]
            .into_iter()
            .flatten()
            .flat_map(Link::hops)
    }

    pub fn limits(&self) -> Exceeded {
        [&self.context.limits, &self.message.limits, &self.files.limits]
            .into_iter()
            .flatten()
            .copied()
            .collect()
    }
}
