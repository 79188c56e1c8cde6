//! Signals from where links go.

use foldhash::HashSet;

use super::{
    Signal::{self, *},
    Signals,
    hosts::{CLICK_TRACKERS, FREE_HOSTING, RISKY_TLDS, SHORTENERS, has_new_ending},
    identity::Identity,
    look_alike::is_random,
    words::{self, Word},
};
use crate::message::{Content, Host, Link, Message};

pub(super) fn note(message: &Message, sender: &Identity, signals: &mut Signals) {
    let body = &message.body;
    let recipient =
        message.headers.to.first().map(|to| &*to.address).filter(|address| address.contains('@'));
    signals.set(LinkCount, body.visible_links().count() as f32);
    let mut previous = None;
    for link in &body.links {
        for hop in link.hops() {
            signals.flag_for(LinkUserPart, hop.has_user, &hop.host);
            signals.flag_for(LinkPort, hop.has_port, &hop.host);
            if previous.replace(&hop.host) != Some(&hop.host) {
                note_host(&hop.host, sender, signals);
            }
        }
        let end = link.hops().last().unwrap_or(link);
        if link.next.is_some() && !sender.is_familiar(&end.host) {
            signals.flag_for(
                LinkRedirect,
                !sender.is_home(&link.host) && !CLICK_TRACKERS.covers(&link.host),
                &end.host,
            );
        }
        if recipient.is_some_and(|address| end.path().contains(address)) {
            signals.flag_for(LinkHasRecipient, !sender.is_familiar(&end.host), &end.host);
        }
        // Senders count clicks on their own domain, or on their mailing service's.
        if let Some(shown) = site_named_by(body.label(link))
            .filter(|shown| !shown.same_site(&end.host) && !shown.same_site(&link.host))
            && !sender.is_home(&end.host)
            && !CLICK_TRACKERS.covers(&end.host)
        {
            signals.flag_for(
                LinkTextMismatch,
                true,
                &format_args!("shows {shown}, goes to {}", end.host),
            );
        }
    }
    note_pattern(body, sender, signals);
}

/// The signal for a host that is suspect whoever links to it.
pub fn suspicion(host: &Host) -> Option<Signal> {
    let kinds =
        [(&SHORTENERS, LinkShortener), (&FREE_HOSTING, LinkFreeHost), (&RISKY_TLDS, LinkRiskyTld)];
    let listed = || kinds.into_iter().find(|(list, _)| list.covers(host)).map(|(_, signal)| signal);
    host.is_ip().then_some(LinkIpAddress).or_else(listed)
}

fn note_host(host: &Host, sender: &Identity, signals: &mut Signals) {
    // A brand's notices may link to the file or form service that it runs.
    let is_own_service = || sender.owners.iter().any(|&brand| sender.brands.lists(brand, host));
    if let Some(signal) = suspicion(host).filter(|_| !is_own_service()) {
        signals.flag_for(signal, true, host);
    }
    if !host.is_ip() && !sender.brands.knows(host) {
        let dots = host.name().matches('.').count();
        signals.set(LinkHostDots, signals.get(LinkHostDots).max(dots.saturating_sub(2) as f32));
        signals.flag_for(LinkRandomHost, host.name().split(['.', '-']).any(is_random), host);
        signals.flag_for(LinkPunycode, host.name().contains("xn--") && !sender.is_home(host), host);
    }
}

/// These look at the first links only, so that adding more at the end changes nothing.
fn note_pattern(body: &Content, sender: &Identity, signals: &mut Signals) {
    let first: Vec<&Link> = body.visible_links().take(3).collect();
    let is_strange = |link: &Link| link.hops().any(|hop| !sender.is_familiar(&hop.host));
    if let Some(link) = first.first() {
        signals.flag_for(
            LinksElsewhere,
            is_strange(link) && first.iter().all(|link| !sender.is_home(&link.host)),
            &link.host,
        );
        signals.flag_for(
            LinkNewTld,
            !CLICK_TRACKERS.covers(&link.host) && has_new_ending(&link.host),
            &link.host,
        );
        let on_site = body.visible_links().filter(|other| other.host.same_site(&link.host));
        let labels: HashSet<Word> =
            on_site.take(20).map(|other| words::hash_of_start(body.label(other))).collect();
        signals.set(LinksVaried, (labels.len() - 1) as f32);
        signals.flag(
            LinkIsPicture,
            body.images > 0 && is_strange(link) && body.label(link).is_empty(),
        );
    }
    signals
        .flag(LinksAllAlike, first.len() == 3 && first.iter().all(|link| link.url == first[0].url));
}

fn site_named_by(label: &str) -> Option<Host> {
    if !label.contains('.') || label.contains(char::is_whitespace) {
        return None;
    }
    // Without a scheme, names such as "main.rs" and "README.md" would pass for sites.
    let is_site = |host: &Host| host.top_level().len() > 2 || !host.subdomain().is_empty();
    let bare = || Host::parse(label.split('/').next()?).filter(is_site);
    Link::parse(label).map(|link| link.host).or_else(bare).filter(Host::is_public)
}
