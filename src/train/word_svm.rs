//! Fits the linear SVMs over tokens.

use super::{
    Sample,
    sparse_svm::{self, Row},
    spread::{spreads, strongest},
};
use crate::{
    evidence::{Token, WORD_GROUPS},
    model::{
        TokenWeights,
        linear::{FixedMap, phish_input, unit_vector},
    },
    policy::Category,
};

const COST: f32 = 0.15;
const WORD_WEIGHTS: usize = 120_000;
const PHISH_WEIGHTS: usize = 20_000;
const OPENING_TOKENS: usize = 60;

type Input = Vec<(Token, f32)>;

/// Each message is learnt three ways: whole, by its opening, and by its words alone. Without the
/// last, the SVM leans on senders and links, which are new in every campaign.
pub fn fit_junk(samples: &[&Sample], seed: u64) -> TokenWeights {
    let readings = |sample: &Sample| {
        let groups = &sample.evidence.tokens;
        [
            (&groups[..], usize::MAX),
            (&groups[..], OPENING_TOKENS),
            (&groups[..WORD_GROUPS], usize::MAX),
        ]
        .map(|(groups, most)| {
            let read = groups
                .iter()
                .map(|group| &group.tokens[..group.tokens.len().min(most.max(group.least))]);
            read.flat_map(unit_vector).collect()
        })
        .into()
    };
    fit(samples, Sample::is_junk, readings, WORD_WEIGHTS, seed)
}

pub fn fit_phish(samples: &[&Sample], seed: u64) -> TokenWeights {
    let junk: Vec<&Sample> = samples.iter().copied().filter(|sample| sample.is_junk()).collect();
    let readings = |sample: &Sample| vec![phish_input(&sample.evidence).collect()];
    fit(&junk, |sample| sample.label == Category::Phish, readings, PHISH_WEIGHTS, seed)
}

/// A message's first reading has all of its tokens. The `most` heaviest weights are kept.
fn fit(
    samples: &[&Sample],
    is_positive: fn(&Sample) -> bool,
    readings: impl Fn(&Sample) -> Vec<Input>,
    most: usize,
    seed: u64,
) -> TokenWeights {
    let tokens = |sample| readings(sample)[0].iter().map(|(token, _)| *token).collect();
    let spreads =
        spreads(samples.iter().map(|&sample| (sample, tokens(sample), is_positive(sample))));
    // Rare tokens count for more. The factor goes into the weight, so scoring need not know it.
    let rarity = |[negative, positive]: [u32; 2]| {
        (1.0 + samples.len() as f32 / (negative + positive) as f32).ln() / 5.0
    };
    let columns: FixedMap<Token, (u32, f32)> = spreads
        .into_iter()
        .zip(0..)
        .map(|((token, spread), column)| (token, (column, rarity(spread.messages))))
        .collect();

    let feature =
        |(token, value)| columns.get(&token).map(|&(column, factor)| (column, value * factor));
    let rows = samples.iter().flat_map(|&sample| {
        let row = move |input: Input| Row {
            features: input.into_iter().filter_map(feature).collect(),
            positive: is_positive(sample),
        };
        readings(sample).into_iter().map(row)
    });
    let (weights, bias) = sparse_svm::fit(&rows.collect::<Vec<_>>(), columns.len(), COST, seed);
    let weights = columns
        .iter()
        .map(|(&token, &(column, factor))| (token, weights[column as usize] * factor));
    TokenWeights {
        weights: strongest(weights.filter(|(_, weight)| *weight != 0.0), most).collect(),
        bias,
    }
}
