//! Signals from where links go.

use super::{
    Signal::*,
    Signals,
    hosts::{CLICK_TRACKERS, RISKY_TLDS},
};
use crate::message::{Content, Host, Link};

pub(super) fn note(body: &Content, sender: Option<&Host>, signals: &mut Signals) {
    signals.set(LinkCount, body.visible_links().count() as f32);
    for link in &body.links {
        let host = &link.host;
        let dots = if host.is_ip() { 0 } else { host.name().matches('.').count() };
        signals.set(LinkHostDots, signals.get(LinkHostDots).max(dots.saturating_sub(2) as f32));
        signals.flag_for(LinkIpAddress, host.is_ip(), host);
        signals.flag_for(LinkUserPart, link.has_user, host);
        signals.flag_for(LinkPort, link.has_port, host);
        signals.flag_for(LinkRiskyTld, RISKY_TLDS.covers(host), host);
        // Senders count clicks on their own domain, or on their mailing service's.
        if let Some(shown) = site_named_by(body.label(link)).filter(|shown| !shown.same_site(host))
            && !sender.is_some_and(|sender| sender.same_site(host))
            && !CLICK_TRACKERS.covers(host)
        {
            signals.flag_for(
                LinkTextMismatch,
                true,
                &format_args!("shows {shown}, goes to {host}"),
            );
        }
    }
}

fn site_named_by(label: &str) -> Option<Host> {
    if !label.contains('.') || label.contains(char::is_whitespace) {
        return None;
    }
    // Without a scheme, names such as "main.rs" and "README.md" would pass for sites.
    let bare = || {
        Host::parse(label.split('/').next()?)
            .filter(|host| host.top_level().len() > 2 || !host.subdomain().is_empty())
    };
    Link::parse(label).map(|link| link.host).or_else(bare).filter(Host::is_public)
}
