//! How tokens are spread over the training mail, for choosing among them.

use super::Sample;
use crate::{
    evidence::{Token, words},
    model::linear::FixedMap,
};

#[derive(Default)]
pub struct Spread {
    /// Among negative and positive messages.
    pub messages: [u32; 2],
    in_several_groups: bool,
    first_group: u32,
}

/// Leaves out the tokens of one sender or campaign alone, which teach nothing general and may be
/// someone's name.
pub fn spreads<'a>(
    messages: impl Iterator<Item = (&'a Sample, Vec<Token>, bool)>,
) -> FixedMap<Token, Spread> {
    let mut spreads = FixedMap::<Token, Spread>::default();
    for (sample, tokens, positive) in messages {
        let group = words::hash(&sample.entry.group);
        for token in tokens {
            let spread = spreads
                .entry(token)
                .or_insert_with(|| Spread { first_group: group, ..Spread::default() });
            spread.messages[usize::from(positive)] += 1;

            spread.in_several_groups |= spread.first_group != group;
        }
    }
    spreads.retain(|_, spread| spread.in_several_groups);
    spreads
}

/// The `most` tokens whose scores are furthest from zero.
pub fn strongest(
    scored: impl Iterator<Item = (Token, f32)>,
    most: usize,
) -> impl Iterator<Item = (Token, f32)> {
    let mut scored: Vec<_> = scored.collect();
    scored.sort_unstable_by(|a, b| b.1.abs().total_cmp(&a.1.abs()).then(a.0.cmp(&b.0)));
    scored.into_iter().take(most)
}
