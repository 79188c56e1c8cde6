//! Rules about who sent a message: authentication, blocklists, and a known sender's standing.

use super::{Case, Popular};
use crate::{
    auth::{DmarcPolicy, Proof},
    config::Settings,
    evidence::{Signal, Signals, brands::Claim, hosts, is_role, words},
    score::Rule,
};

pub fn authentication(case: &Case, settings: &Settings) -> Vec<(Rule, String)> {
    let found = &case.context.authentication;
    let (fails_dmarc, unproven) =
        (found.has("dmarc", "fail"), case.sender.proof == Proof::Disproven);
    let is_rejected = found.dmarc_policy == DmarcPolicy::Reject && settings.auth.enforce_dmarc;
    let is_from_allowed_network =
        case.context.client.is_some_and(|client| settings.allow.networks.covers(client));
    let rules = [
        (Rule::DmarcReject, unproven && fails_dmarc && is_rejected && !is_from_allowed_network),
        (Rule::DmarcFail, unproven && fails_dmarc && found.dmarc_policy != DmarcPolicy::None),
        (Rule::SenderUnproven, unproven),
        (Rule::SpfFail, unproven && found.has("spf", "fail")),
        (Rule::DnsFailed, found.dns_failed),
    ];
    let domain = case.sender.host.map(ToString::to_string).unwrap_or_default();
    rules
        .into_iter()
        .filter(|(_, applies)| *applies)
        .map(|(rule, _)| (rule, domain.clone()))
        .collect()
}

pub fn blocklists(case: &Case) -> Vec<(Rule, String)> {
    let found = &case.context.authentication;
    let listings = [
        (Rule::ClientListed, &found.listed_addresses),
        (Rule::DomainListed, &found.listed_domains),
    ];
    listings
        .into_iter()
        .filter(|(_, entries)| !entries.is_empty())
        .map(|(rule, entries)| (rule, entries.join(", ")))
        .collect()
}

/// Phishers sign their own domains, so proof earns credit only for a domain that is already known.
pub fn standing(case: &Case, popular: &Popular, has_payload: bool) -> Option<(Rule, String)> {
    let (from, brands) = (&case.message.headers.from, case.sender.brands);
    let host = from.host.as_ref()?;
    let is_open = || {
        hosts::FREE_MAIL.names(host)
            || hosts::FREE_HOSTING.covers(host)
            || hosts::CLICK_TRACKERS.covers(host)
    };
    // A brand's staff write to mailing lists, which break signatures. They do so in their own names.
    let speaks_for_brand = || {
        matches!(brands.claimed_by(from), Some(Claim::Whole(_)))
            || [&from.name, from.local_part()]
                .iter()
                .flat_map(|text| words::hashes(text))
                .any(is_role)
    };
    let rule = match (case.sender.proof, brands.senders(host).is_empty()) {
        (Proof::Disproven, false) if speaks_for_brand() => Rule::BrandForged,
        (Proof::Disproven, false) => Rule::BrandUnproven,
        (Proof::Proven, false) if !has_payload => Rule::BrandProven,
        (Proof::Proven, true) if popular.covers(host) && !is_open() => {
            Some(Rule::PopularProven).filter(|_| !has_payload)?
        }
        (_, true) if is_impostor(&case.evidence.signals) => Rule::BrandImpostor,
        _ => return None,
    };
    Some((rule, host.to_string()))
}

/// Brands do advertise from domains that no table lists, but they send notices from their own.
fn is_impostor(signals: &Signals) -> bool {
    use Signal::*;
    let notice = [
        WordsAccount,
        WordsBank,
        WordsCredentials,
        WordsVerify,
        WordsThreat,
        WordsPayment,
        WordsParcel,
        WordsMailbox,
        WordsDocument,
    ];
    let is_catalogue = signals.get(LinksVaried) >= 8.0;
    let is_notice = notice.iter().any(|&topic| signals.has(topic));
    let borrows_domain_and_name = signals.has(BrandLookAlike) && signals.has(BrandInName);
    (signals.has(BrandAsName) && (is_notice || !is_catalogue))
        || (borrows_domain_and_name && is_notice && !signals.has(LinksVaried))
}
