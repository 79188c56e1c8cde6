//! Fits the cheap members.

use anyhow::Result;
use linfa::{Dataset, traits::Fit};
use linfa_bayes::{BernoulliNb, NaiveBayes};
use linfa_svm::Svm;
use ndarray::{Array1, Array2};
use rand::{SeedableRng, rngs::StdRng, seq::IndexedRandom};
use strum::EnumCount;

use super::{
    Sample,
    sparse_svm::{self, Row},
};
use crate::{
    evidence::{Signal, Token, words},
    model::{
        CheapMembers, SignalWeights, TokenWeights,
        linear::{FixedMap, bayes_input, phish_input},
    },
    policy::Category,
};

const WORD_COST: f32 = 0.5;
const WORD_WEIGHTS: usize = 120_000;
const PHISH_WEIGHTS: usize = 20_000;
const BAYES_TOKENS: usize = 1500;
/// linfa's methods take dense input, and its SVM builds the whole kernel matrix.
const BAYES_ROWS: usize = 30_000;
const SIGNAL_ROWS: usize = 4000;

pub fn fit(samples: &[&Sample], seed: u64) -> Result<CheapMembers> {
    let inputs = samples
        .iter()
        .map(|&sample| (sample, sample.evidence.tokens.weighted().collect(), sample.is_junk()));
    Ok(CheapMembers {
        word_svm: token_svm(inputs.collect(), WORD_WEIGHTS, seed),
        signal_svm: signal_svm(samples, seed)?,
        bayes: bayes(samples, seed)?,
    })
}

pub fn fit_phish(samples: &[&Sample], seed: u64) -> TokenWeights {
    let junk = samples.iter().filter(|sample| sample.is_junk());
    let inputs = junk.map(|&sample| {
        (sample, phish_input(&sample.evidence).collect(), sample.label == Category::Phish)
    });
    token_svm(inputs.collect(), PHISH_WEIGHTS, seed)
}

/// How a token is spread over the training mail.
#[derive(Default)]
struct Spread {
    /// Among negative and positive messages.
    messages: [u32; 2],
    first_group: u32,
    /// A token of one sender or campaign alone teaches nothing general, and may be someone's name.
    in_several_groups: bool,
}

fn spreads<'a>(
    messages: impl Iterator<Item = (&'a Sample, impl Iterator<Item = Token>, bool)>,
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

type Example<'a> = (&'a Sample, Vec<(Token, f32)>, bool);

/// Keeps the `most` heaviest weights.
fn token_svm(examples: Vec<Example>, most: usize, seed: u64) -> TokenWeights {
    let spreads = spreads(examples.iter().map(|(sample, input, positive)| {
        (*sample, input.iter().map(|(token, _)| *token), *positive)
    }));
    let tokens: Vec<Token> = spreads.into_keys().collect();
    let columns: FixedMap<Token, u32> = tokens.iter().copied().zip(0..).collect();
    let rows: Vec<Row> = (examples.into_iter())
        .map(|(_, input, positive)| {
            let features =
                input.into_iter().filter_map(|(token, value)| Some((*columns.get(&token)?, value)));
            Row { features: features.collect(), positive, cost: WORD_COST }
        })
        .collect();
    let (weights, bias) = sparse_svm::fit(&rows, tokens.len(), seed);
    let weights = tokens.into_iter().zip(weights).filter(|(_, weight)| *weight != 0.0);
    TokenWeights { weights: strongest(weights, most).collect(), bias }
}

fn strongest(
    scored: impl Iterator<Item = (Token, f32)>,
    most: usize,
) -> impl Iterator<Item = (Token, f32)> {
    let mut scored: Vec<_> = scored.collect();
    scored.sort_unstable_by(|a, b| b.1.abs().total_cmp(&a.1.abs()).then(a.0.cmp(&b.0)));
    scored.into_iter().take(most)
}

fn at_most<'a>(samples: &[&'a Sample], most: usize, seed: u64) -> Vec<&'a Sample> {
    samples.choose_multiple(&mut StdRng::seed_from_u64(seed), most).copied().collect()
}

fn signal_svm(samples: &[&Sample], seed: u64) -> Result<SignalWeights> {
    let samples = at_most(samples, SIGNAL_ROWS, seed);
    let values = samples.iter().flat_map(|sample| SignalWeights::input(&sample.evidence.signals));
    let records = Array2::from_shape_vec((samples.len(), Signal::COUNT), values.collect())?;
    let (weights, bias) =
        dense_svm(records, samples.iter().map(|sample| sample.is_junk()).collect(), 0.3)?;
    Ok(SignalWeights { weights, bias })
}

/// The weights and bias of linfa's linear SVM.
pub(super) fn dense_svm(
    records: Array2<f32>,
    labels: Vec<bool>,
    cost: f64,
) -> Result<(Vec<f32>, f32)> {
    let dataset = Dataset::new(records.mapv(f64::from), Array1::from(labels));
    // With shrinking on, linfa-svm 0.8.1 gives wrong weights.
    let parameters = Svm::<f64, bool>::params()
        .pos_neg_weights(cost, cost)
        .linear_kernel()
        .eps(1e-2)
        .shrinking(false);
    let svm = parameters.fit(&dataset)?;
    let weights = dataset.records.t().dot(&Array1::from(svm.alpha));
    Ok((weights.iter().map(|&weight| weight as f32).collect(), -svm.rho as f32))
}

/// Bernoulli naive Bayes over the tokens that chi-square ranks highest.
fn bayes(samples: &[&Sample], seed: u64) -> Result<TokenWeights> {
    let samples = at_most(samples, BAYES_ROWS, seed);
    let tokens_of = |sample: &Sample| {
        bayes_input(&sample.evidence).map(|(token, _)| token).collect::<Vec<_>>().into_iter()
    };
    let junk = samples.iter().filter(|sample| sample.is_junk()).count() as f32;
    let ham = samples.len() as f32 - junk;
    let chi_square = |(token, spread): (Token, Spread)| {
        let [in_ham, in_junk] = spread.messages.map(|count| count as f32);
        let with = in_ham + in_junk;
        (token, (in_junk * ham - in_ham * junk).powi(2) / (with * (ham + junk - with).max(1.0)))
    };
    let spreads =
        spreads(samples.iter().map(|&sample| (sample, tokens_of(sample), sample.is_junk())));
    let tokens: Vec<Token> = strongest(spreads.into_iter().map(chi_square), BAYES_TOKENS)
        .map(|(token, _)| token)
        .collect();
    let columns: FixedMap<Token, usize> = tokens.iter().copied().zip(0..).collect();

    let mut records = Array2::<f32>::zeros((samples.len(), tokens.len()));
    for (mut record, sample) in records.outer_iter_mut().zip(&samples) {
        tokens_of(sample)
            .filter_map(|token| columns.get(&token))
            .for_each(|&column| record[column] = 1.0);
    }
    let labels: Array1<usize> =
        samples.iter().map(|sample| usize::from(sample.is_junk())).collect();
    let model = BernoulliNb::params().fit(&Dataset::new(records, labels))?;

    // The log-odds are linear, so one message for each token and an empty one give the weights.
    let probes = Array2::from_shape_fn((tokens.len() + 1, tokens.len()), |(row, column)| {
        f32::from(row == column)
    });
    let likelihoods = model.joint_log_likelihood(probes.view());
    let odds = &likelihoods[&1] - &likelihoods[&0];
    let bias = odds[tokens.len()];
    Ok(TokenWeights {
        weights: tokens.into_iter().zip(odds.iter().map(|odds| odds - bias)).collect(),
        bias,
    })
}
