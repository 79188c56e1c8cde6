//! Signals from the sender's headers and the envelope.

use super::{
    Signal::*,
    Signals,
    hosts::{FREE_MAIL, RISKY_TLDS},
    topics, words,
};
use crate::message::{Headers, Host, Mailbox};

pub(super) fn note(headers: &Headers, envelope_sender: &str, signals: &mut Signals) {
    let from = &headers.from;
    let is_valid = from.host.as_ref().is_some_and(Host::is_public);
    signals.flag(FromMalformed, !is_valid || headers.from_fields > 1 || headers.from_entries > 1);
    if let Some(host) = &from.host {
        note_sender(from, host, signals);
        let envelope = Mailbox::new("", envelope_sender).host;
        signals.flag(EnvelopeElsewhere, envelope.is_some_and(|envelope| !envelope.same_site(host)));
    }
    if let Some(Mailbox { address, host: Some(host), .. }) = &headers.reply_to {
        let at_home = from.host.as_ref().is_some_and(|from| from.same_site(host));
        signals.flag_for(ReplyToElsewhere, !at_home, host);
        signals.flag_for(
            ReplyToFreeMail,
            FREE_MAIL.names(host) && *address != from.address,
            address,
        );
    }
    signals.flag(ToUndisclosed, headers.to.iter().all(|to| to.host.is_none()));
    note_subject(&headers.subject, signals);
}

fn note_sender(from: &Mailbox, host: &Host, signals: &mut Signals) {
    let is_free = FREE_MAIL.names(host);
    signals.flag_for(FromFreeMail, is_free, host);
    signals.flag_for(FromRiskyTld, RISKY_TLDS.covers(host), host);
    signals.flag(
        FromRoleOnFreeMail,
        is_free && words::hashes(&from.name).into_iter().any(topics::is_role),
    );
    if let Some(shown) = address_in(&from.name) {
        signals.flag_for(FromNameHasAddress, !shown.same_site(host), &shown);
    }
}

fn note_subject(subject: &str, signals: &mut Signals) {
    let capitals = subject.chars().filter(|c| c.is_uppercase()).count();
    let small = subject.chars().filter(|c| c.is_lowercase()).count();
    signals.flag(SubjectShouts, capitals >= 8 && capitals > 2 * small);
    signals.flag(SubjectHasAddress, address_in(subject).is_some());
    let is_symbol =
        |c: &char| matches!(c, '!' | '$' | '\u{2300}'..='\u{2BFF}' | '\u{1F300}'..='\u{1FAFF}');
    signals.set(SubjectSymbols, subject.chars().filter(is_symbol).count() as f32);
}

/// The domain of the first mail address in a text.
fn address_in(text: &str) -> Option<Host> {
    let (before, after) = text.split_once('@')?;
    let domain = after.split(|c: char| !c.is_alphanumeric() && !".-".contains(c)).next()?;
    Host::parse(domain).filter(|host| host.is_public() && before.ends_with(char::is_alphanumeric))
}
