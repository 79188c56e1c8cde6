//! The linear members, each cached as weights so that scoring is one dot product.

use std::collections::HashMap;

use foldhash::fast::FixedState;
use serde::{Deserialize, Serialize};
use strum::EnumCount;

use crate::evidence::{Evidence, Signal, Signals, Token, words};

/// With a fixed hasher, the same training gives the same file.
pub type FixedMap<K, V> = HashMap<K, V, FixedState>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TokenWeights {
    pub weights: FixedMap<Token, f32>,
    pub bias: f32,
}

impl TokenWeights {
    pub fn score(&self, input: impl Iterator<Item = (Token, f32)>) -> f32 {
        input.fold(self.bias, |sum, (token, value)| sum + value * self.weight(token))
    }

    pub fn weight(&self, token: Token) -> f32 {
        self.weights.get(&token).copied().unwrap_or_default()
    }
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

    pub fn score(&self, signals: &Signals) -> f32 {
        let products = self.weights.iter().zip(Self::input(signals)).map(|(weight, x)| weight * x);
        self.bias + products.sum::<f32>()
    }
}

fn signal_tokens(signals: &Signals) -> impl Iterator<Item = Token> {
    signals.present().map(|signal| words::hash(signal.name()))
}

/// What naive Bayes reads: which tokens and signals are there at all.
pub fn bayes_input(evidence: &Evidence) -> impl Iterator<Item = (Token, f32)> {
    let tokens = evidence.tokens.weighted().map(|(token, _)| token);
    tokens.chain(signal_tokens(&evidence.signals)).map(|token| (token, 1.0))
}

/// What tells phishing from spam.
pub fn phish_input(evidence: &Evidence) -> impl Iterator<Item = (Token, f32)> {
    evidence.tokens.weighted().chain(signal_tokens(&evidence.signals).map(|token| (token, 0.3)))
}
