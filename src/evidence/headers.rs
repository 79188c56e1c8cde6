//! Signals from the sender's headers and the envelope.

use super::{
    Signal::*,
    Signals,
    hosts::{FREE_HOSTING, FREE_MAIL, RISKY_TLDS, has_new_ending},
    identity::Identity,
    look_alike::{has_swapped_letters, is_random},
    topics, words,
};
use crate::message::{Headers, Host, Mailbox};

pub(super) fn note(
    headers: &Headers,
    envelope_sender: &str,
    sender: &Identity,
    signals: &mut Signals,
) {
    let from = &headers.from;
    signals.flag(FromMalformed, headers.author().is_none());
    if let Some(host) = &from.host {
        note_address(from, host, signals);
        if !is_mail_system(from) {
            note_name(from, host, sender, signals);
        }
        let envelope = Mailbox::new("", envelope_sender).host;
        signals.flag(EnvelopeElsewhere, envelope.is_some_and(|envelope| !envelope.same_site(host)));
    }
    // A mailing list asks for replies at the address that the message was sent to.
    let diverted = headers
        .reply_to
        .as_ref()
        .filter(|reply| headers.to.iter().chain(&headers.cc).all(|to| to.address != reply.address));
    if let Some(Mailbox { address, host: Some(host), .. }) =
        diverted.filter(|reply| reply.address != from.address)
    {
        signals.flag_for(ReplyToElsewhere, !sender.is_home(host), host);
        signals.flag_for(ReplyToFreeMail, FREE_MAIL.names(host), address);
    }
    signals.flag(ToUndisclosed, headers.to.iter().all(|to| to.host.is_none()));
    note_subject(headers, signals);
}

/// Bounces come in the name of the mail software, from whatever domain it serves.
pub(super) fn is_mail_system(from: &Mailbox) -> bool {
    const NAMES: [&str; 10] = [
        "mail",
        "delivery",
        "system",
        "subsystem",
        "service",
        "mailer",
        "daemon",
        "postmaster",
        "microsoft",
        "outlook",
    ];
    ["mailer-daemon", "postmaster", "microsoftexchange"]
        .iter()
        .any(|name| from.local_part().starts_with(name))
        && words::folded(&from.name).iter().all(|word| NAMES.contains(&word.as_str()))
}

fn note_address(from: &Mailbox, host: &Host, signals: &mut Signals) {
    signals.flag_for(FromFreeMail, FREE_MAIL.names(host), host);
    signals.flag_for(FromFreeHost, FREE_HOSTING.covers(host), host);
    signals.flag_for(FromRiskyTld, RISKY_TLDS.covers(host), host);
    signals.flag_for(FromNewTld, has_new_ending(host), host);
    signals.flag(FromRandomMailbox, from.local_part().split(['.', '-', '_', '+']).any(is_random));
    signals.flag(FromRandomDomain, host.name().split(['.', '-']).any(is_random));
}

fn note_name(from: &Mailbox, host: &Host, sender: &Identity, signals: &mut Signals) {
    let name = words::folded(&from.name);
    let is_role = |word: &String| topics::is_role(words::hash(word));
    signals.flag(FromRoleOnFreeMail, FREE_MAIL.names(host) && name.iter().any(is_role));
    if let Some(shown) = addresses_in(&from.name).next().and_then(|shown| shown.host) {
        signals.flag_for(FromNameHasAddress, !shown.same_site(host), &shown);
    }
    let is_ornament = |c: char| is_symbol(c) || "_*~#=[]{}<>^".contains(c);
    signals.flag(
        FromNameDecorated,
        from.name.contains(is_ornament) || from.name.split(' ').any(is_random),
    );
    // A name in another script cannot be compared with an address.
    if sender.owners.is_empty() && !name.is_empty() && name.iter().all(|word| word.is_ascii()) {
        let initials: String = name.iter().filter_map(|word| word.chars().next()).collect();
        let own_words = name
            .iter()
            .filter(|word| !is_role(word))
            .chain([&initials])
            .filter(|word| word.len() > 2);
        let is_in =
            |text: &str| own_words.clone().any(|word| text.contains(&word[..word.len().min(5)]));
        let in_domain = is_in(host.domain()) || name.concat().contains(host.label());
        signals.flag(FromNameUnrelated, !in_domain && !is_in(&from.address));
        signals.flag(FromNameOffDomain, !in_domain && !FREE_MAIL.names(host));
        signals.flag(FromRoleUnrelated, !in_domain && name.iter().any(is_role));
    }
}

fn note_subject(headers: &Headers, signals: &mut Signals) {
    let subject = &headers.subject;
    let capitals = subject.chars().filter(|c| c.is_uppercase()).count();
    let small = subject.chars().filter(|c| c.is_lowercase()).count();
    signals.flag(SubjectShouts, capitals >= 8 && capitals > 2 * small);
    let domain =
        headers.to.first().and_then(|to| to.host.as_ref()).filter(|host| !FREE_MAIL.names(host));
    let names = |domain: &Host| {
        [subject, &headers.from.name]
            .iter()
            .any(|text| text.to_lowercase().contains(domain.domain()))
    };
    signals.flag(NamesRecipientDomain, domain.is_some_and(names));
    signals.flag(SubjectHasAddress, addresses_in(subject).next().is_some());
    signals.flag(
        SubjectMisspelt,
        [subject, &headers.from.name].iter().any(|text| has_swapped_letters(text)),
    );
    signals.flag(SubjectRandom, subject.split([' ', '-', '_', '/', '.']).any(is_random));
    signals.set(SubjectSymbols, subject.chars().filter(|&c| is_symbol(c)).count() as f32);
}

fn is_symbol(character: char) -> bool {
    matches!(character, '!' | '$' | '\u{2300}'..='\u{2BFF}' | '\u{1F300}'..='\u{1FAFF}')
}

/// The mail addresses written in a text.
pub fn addresses_in(text: &str) -> impl Iterator<Item = Mailbox> {
    let is_plain = |byte: &&u8| byte.is_ascii_alphanumeric() || b".-_+".contains(byte);
    memchr::memchr_iter(b'@', text.as_bytes()).take(200).filter_map(move |at| {
        let (before, after) = (&text.as_bytes()[..at], &text.as_bytes()[at + 1..]);
        let local = before.iter().rev().take(64).take_while(is_plain).count();
        let domain = after.iter().take(255).take_while(is_plain).count();
        let found = Mailbox::new("", text[at - local..=at + domain].trim_end_matches('.'));
        (local > 0 && found.host.as_ref().is_some_and(Host::is_public)).then_some(found)
    })
}
