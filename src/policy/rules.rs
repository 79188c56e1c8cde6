//! Points for what no corpus can teach. One point is one unit of log-odds, as in the model.

use memchr::memmem;

use super::{Popular, impersonation, lists};
use crate::{
    attachment::Findings,
    auth::{DmarcPolicy, Proof},
    config::Settings,
    context::Context,
    evidence::{self, Evidence, Identity, Signal, Signals, brands::Claim, hosts, is_role, words},
    limit::Limit,
    message::{Host, Link, Message},
    score::{Reason, Rule, Score},
};

pub const GTUBE: &str = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X";

/// Everything that the rules look at.
pub struct Case<'a> {
    pub message: &'a Message,
    pub context: &'a Context,
    pub evidence: &'a Evidence,
    pub sender: Identity<'a>,
    pub proof: Proof,
    pub files: Findings,
}

impl Case<'_> {
    pub fn is_proven_brand(&self) -> bool {
        self.proof == Proof::Proven && !self.sender.owners.is_empty()
    }

    /// Every link, shown or not, and each address that it leads on to.
    pub fn links(&self) -> impl Iterator<Item = &Link> {
        [&self.message.body.links, &self.message.unshown.links, &self.files.links]
            .into_iter()
            .flatten()
            .flat_map(Link::hops)
    }

    pub fn limits(&self) -> Vec<Limit> {
        [&self.context.limits[..], &self.message.limits, &self.files.limits].concat()
    }
}

/// One cause often trips several rules, so each group has a cap.
pub fn apply(case: &Case, settings: &Settings, popular: &Popular) -> Vec<Reason> {
    let files = attachments(case);
    let mut reasons = Vec::new();
    if !case.context.origin.is_outgoing() {
        let has_payload = !files.is_empty()
            || case.evidence.signals.present().any(Signal::is_payload)
            || impersonation::borrowed_name(case, &settings.identity).is_some();
        reasons.extend(capped(authentication(case, settings), 3.0));
        reasons.extend(capped(blocklists(case), 6.0));
        reasons
            .extend(capped(sender_standing(case, popular, has_payload).into_iter().collect(), 5.0));
        reasons.extend(capped(impersonation::find(case, &settings.identity), 9.0));
    }
    reasons.extend(capped(files, ATTACHMENT_CAP));
    reasons.extend(
        lists::find(case, settings)
            .map(|(rule, entry)| Reason::new(rule, rule.points(), Some(&entry))),
    );
    if [&case.message.body, &case.message.unshown]
        .iter()
        .any(|content| has_gtube_line(&content.text))
    {
        reasons.push(Reason::new(Rule::Gtube, Rule::Gtube.points(), None));
    }
    let limits = case.limits();
    if let Some(points) = limits.iter().map(|&limit| suspicion(limit, case)).reduce(f32::max) {
        let names: Vec<_> = limits.iter().map(|limit| limit.name()).collect();
        reasons.push(Reason::new(Rule::LimitExceeded, points, Some(&names.join(", "))));
    }
    reasons
}

const ATTACHMENT_CAP: f32 = 9.0;

/// The most that reading PDFs and pictures could add: their own points, and any credit withdrawn.
pub fn most_from_costly_files(score: &Score) -> f32 {
    ATTACHMENT_CAP - score.points_for(Rule::BrandProven) - score.points_for(Rule::PopularProven)
}

/// Some deceit is made of harmless words. Its rule then gets the points that tagging still needs.
pub fn ensure_tagged(score: &mut Score, threshold: f32) {
    const MOST_ADDED: f32 = 15.0;
    let missing = (threshold + 0.5 - score.points()).min(MOST_ADDED);
    let is_decisive = |reason: &&mut Reason| reason.name.parse().is_ok_and(Rule::is_decisive);
    if missing > 0.0
        && !score.has(Rule::Allowed)
        && let Some(reason) = score.reasons.iter_mut().find(is_decisive)
    {
        *reason = Reason::new(reason.name, reason.points + missing, Some(&reason.detail));
    }
}

fn capped(mut found: Vec<(Rule, String)>, mut room: f32) -> impl Iterator<Item = Reason> {
    found.sort_by(|a, b| b.0.points().total_cmp(&a.0.points()));
    found.into_iter().map(move |(rule, detail)| {
        let points = rule.points().min(room);
        room -= points.max(0.0);
        Reason::new(rule, points, Some(&detail))
    })
}

fn authentication(case: &Case, settings: &Settings) -> Vec<(Rule, String)> {
    let found = &case.context.authentication;
    let (fails_dmarc, unproven) = (found.has("dmarc", "fail"), case.proof == Proof::Disproven);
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

fn blocklists(case: &Case) -> Vec<(Rule, String)> {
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
fn sender_standing(case: &Case, popular: &Popular, has_payload: bool) -> Option<(Rule, String)> {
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
    let rule = match (case.proof, brands.senders(host).is_empty()) {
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

fn attachments(case: &Case) -> Vec<(Rule, String)> {
    let (files, sender) = (&case.files, &case.sender);
    let mut found = files.rules.clone();
    // A real invoice has a telephone number too. It comes from a firm's own domain.
    let is_out_of_place = [Signal::FromFreeMail, Signal::FromFreeHost, Signal::BrandAsName];
    found.retain(|(rule, _)| {
        *rule != Rule::AttachmentCallBack
            || is_out_of_place.iter().any(|&signal| case.evidence.signals.has(signal))
    });
    // Encrypted mail comes as a page with a sign-in form.
    let is_secure_mail = |host: &Host| {
        hosts::SECURE_MAIL.covers(host) || (case.is_proven_brand() && sender.is_home(host))
    };
    if !files.form_targets.is_empty() && files.form_targets.iter().all(is_secure_mail) {
        found.retain(|(rule, _)| *rule != Rule::PagePasswordForm);
    }
    let form_target =
        files.form_targets.iter().find(|host| !sender.is_home(host) && !is_secure_mail(host));
    found.extend(form_target.map(|host| (Rule::PageForeignForm, host.to_string())));

    let is_strange = |link: &&Link| !sender.is_familiar(&link.host);
    let is_suspect = |link: &&Link| {
        link.has_user
            || evidence::suspicion(&link.host).is_some()
            || sender.brands.imitated_by(&link.host, &[]).is_some()
    };
    let suspect =
        files.links.iter().flat_map(Link::hops).take(200).filter(is_strange).find(is_suspect);
    found.extend(suspect.map(|link| (Rule::AttachmentLink, link.host.to_string())));
    if let Some(link) = files.scanned_links.iter().flat_map(Link::hops).find(is_strange) {
        let pressure = [
            Signal::WordsCredentials,
            Signal::WordsVerify,
            Signal::WordsThreat,
            Signal::WordsMailbox,
        ];
        let is_lure = pressure.iter().any(|&signal| case.evidence.signals.has(signal));
        found.push((if is_lure { Rule::QrCodeLure } else { Rule::QrCode }, link.host.to_string()));
    }
    found
}

/// Mail that only talks about the test string has it inside a sentence or a quotation.
fn has_gtube_line(text: &str) -> bool {
    memmem::find(text.as_bytes(), GTUBE.as_bytes()).is_some()
        && text.lines().any(|line| line.trim() == GTUBE)
}

/// Good mail can be large, but it is not built so as to be unreadable.
fn suspicion(limit: Limit, case: &Case) -> f32 {
    match limit {
        Limit::MimeParts | Limit::MimeDepth => 6.0,
        Limit::HeaderBytes | Limit::HtmlDepth => 3.0,
        Limit::TextBytes if case.evidence.words.len() < 50 && case.message.body.images == 0 => 3.0,
        Limit::Links | Limit::Attachments | Limit::ArchiveEntries => 1.0,
        _ => 0.0,
    }
}
