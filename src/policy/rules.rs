//! Points for what no corpus can teach. One point is one unit of log-odds, as in the model.

use memchr::memmem;

use super::{Case, Popular, files, impersonation, lists, sender};
use crate::{
    config::Settings,
    evidence::Signal,
    limit::Limit,
    score::{Reason, Rule, Score},
};

pub const GTUBE: &str = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X";

// One cause often trips several rules, so each group has a cap.
const AUTHENTICATION_CAP: f32 = 3.0;
const BLOCKLIST_CAP: f32 = 6.0;
const IMPERSONATION_CAP: f32 = 9.0;
const ATTACHMENT_CAP: f32 = 9.0;

pub fn apply(case: &Case, settings: &Settings, popular: &Popular) -> Vec<Reason> {
    let files = files::find(case);
    let mut reasons = Vec::new();
    if !case.context.origin.is_outgoing() {
        let has_payload = !files.is_empty()
            || case.evidence.signals.present().any(Signal::is_payload)
            || impersonation::borrowed_name(case, &settings.identity).is_some();
        reasons.extend(capped(sender::authentication(case, settings), AUTHENTICATION_CAP));
        reasons.extend(capped(sender::blocklists(case), BLOCKLIST_CAP));
        reasons.extend(sender::standing(case, popular, has_payload).map(in_full));
        reasons.extend(capped(impersonation::find(case, &settings.identity), IMPERSONATION_CAP));
    }
    reasons.extend(capped(files, ATTACHMENT_CAP));
    reasons.extend(lists::find(case, settings).map(in_full));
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

fn in_full((rule, detail): (Rule, String)) -> Reason {
    Reason::new(rule, rule.points(), Some(&detail))
}

fn capped(mut found: Vec<(Rule, String)>, mut room: f32) -> impl Iterator<Item = Reason> {
    found.sort_by(|a, b| b.0.points().total_cmp(&a.0.points()));
    found.into_iter().map(move |(rule, detail)| {
        let points = rule.points().min(room);
        room -= points.max(0.0);
        Reason::new(rule, points, Some(&detail))
    })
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
