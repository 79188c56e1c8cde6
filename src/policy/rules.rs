//! Points for what no corpus can teach.

use memchr::memmem;

use crate::{
    limit::Limit,
    message::Message,
    score::{Rule, Score},
};

pub const GTUBE: &str = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X";
const GTUBE_POINTS: f32 = 1000.0;

pub fn apply(message: &Message, limits: &[Limit], score: &mut Score) {
    if [&message.body, &message.unshown].iter().any(|content| has_gtube_line(&content.text)) {
        score.add(Rule::Gtube, GTUBE_POINTS, None);
    }
    if let Some(points) = limits.iter().map(|&limit| suspicion(limit)).reduce(f32::max) {
        let names: Vec<_> = limits.iter().map(|limit| limit.name()).collect();
        score.add(Rule::LimitExceeded, points, Some(&names.join(", ")));
    }
}

/// Mail that only talks about the test string has it inside a sentence or a quotation.
fn has_gtube_line(text: &str) -> bool {
    memmem::find(text.as_bytes(), GTUBE.as_bytes()).is_some()
        && text.lines().any(|line| line.trim() == GTUBE)
}

/// Good mail can be large, but it is not built so as to be unreadable.
fn suspicion(limit: Limit) -> f32 {
    match limit {
        Limit::MimeParts | Limit::MimeDepth => 6.0,
        Limit::HeaderBytes | Limit::HtmlDepth => 3.0,
        Limit::Links => 1.0,
        _ => 0.0,
    }
}
