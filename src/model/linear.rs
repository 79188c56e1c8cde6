//! The linear members, each cached as weights so that scoring is one pass over the tokens.

use std::collections::HashMap;

use foldhash::fast::FixedState;
use serde::{Deserialize, Serialize};
use strum::EnumCount;

use crate::evidence::{Evidence, Group, Signal, Signals, Token, words};

/// With a fixed hasher, the same training gives the same file.
pub type FixedMap<K, V> = HashMap<K, V, FixedState>;

/// Naive Bayes takes words to be independent, so over a long text it only grows sure of itself.
const BAYES_TOKENS_A_GROUP: usize = 120;
const MOST_DILUTION: f32 = 0.2;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TokenWeights {
    pub weights: FixedMap<Token, f32>,
    pub bias: f32,
}

impl TokenWeights {
    pub fn weight(&self, token: Token) -> f32 {
        self.weights.get(&token).copied().unwrap_or_default()
    }

    pub fn dot(&self, input: impl Iterator<Item = (Token, f32)>) -> f32 {
        input.fold(self.bias, |sum, (token, value)| sum + value * self.weight(token))
    }

    pub fn read_all(&self, groups: &[Group]) -> f32 {
        groups.iter().map(|group| self.read(group)).sum()
    }

    /// The whole group's score, but never much less than that of any reading from its start, so
    /// that what follows a lure cannot dilute it.
    fn read(&self, group: &Group) -> f32 {
        let (mut sum, mut whole, mut peak) = (0.0, 0.0, f32::MIN);
        for (length, &token) in (1..).zip(&group.tokens) {
            sum += self.weight(token);
            if length >= group.least {
                whole = sum * scale(length);
                peak = peak.max(whole);
            }
        }
        whole.max(peak - MOST_DILUTION)
    }
}

fn scale(length: usize) -> f32 {
    (length as f32).sqrt().recip()
}

/// The tokens as a vector of length one.
pub fn unit_vector(tokens: &[Token]) -> impl Iterator<Item = (Token, f32)> {
    let value = scale(tokens.len());
    tokens.iter().map(move |&token| (token, value))
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SignalWeights {
    pub weights: Vec<f32>,
    pub bias: f32,
}

impl SignalWeights {
    /// Counts are damped, so that no one signal can outweigh the rest.
    pub fn input(signals: &Signals) -> [f32; Signal::COUNT] {
        signals
            .values()
            .map(|value| if value > 1.0 { 1.0 + value.min(20.0).ln() / 2.0 } else { value })
    }

    /// What each signal adds to the score.
    pub fn terms(&self, signals: &Signals) -> [f32; Signal::COUNT] {
        let input = Self::input(signals);
        std::array::from_fn(|at| self.weights[at] * input[at])
    }

    pub fn score(&self, signals: &Signals) -> f32 {
        self.bias + self.terms(signals).iter().sum::<f32>()
    }
}

fn signal_tokens(signals: &Signals) -> impl Iterator<Item = Token> {
    signals.present().map(|signal| words::hash(signal.name()))
}

/// What naive Bayes reads: which tokens and signals are there at all.
pub fn bayes_input(evidence: &Evidence) -> impl Iterator<Item = (Token, f32)> {
    let tokens = evidence
        .tokens
        .iter()
        .flat_map(|group| group.tokens.iter().take(group.least.min(BAYES_TOKENS_A_GROUP)));
    tokens.copied().chain(signal_tokens(&evidence.signals)).map(|token| (token, 1.0))
}

/// What tells phishing from spam.
pub fn phish_input(evidence: &Evidence) -> impl Iterator<Item = (Token, f32)> {
    let tokens = evidence.tokens.iter().flat_map(|group| unit_vector(&group.tokens));
    tokens.chain(signal_tokens(&evidence.signals).map(|token| (token, 0.3)))
}
