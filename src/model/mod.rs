//! The ensemble: `score = base + clamp(LSTM)`, where base is trees over cheap members and signals.

mod bundle;
mod forest;
pub mod linear;
mod onnx;
mod vectors;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use strum::{EnumCount, IntoEnumIterator};

pub use bundle::{Bundle, Neural};
pub use forest::{Forest, Node};
pub use linear::{SignalWeights, TokenWeights};
pub use onnx::{Backend, Network, Runtime};
pub use vectors::{STEPS, WordVectors};

use crate::{
    evidence::{Evidence, Signal, Signals, words::Word},
    score::{Member, Outputs, Reason, Rule, Score},
};

pub const CHEAP_MEMBERS: [Member; 3] = [Member::WordSvm, Member::SignalSvm, Member::Bayes];
pub const COMBINER_INPUTS: usize = CHEAP_MEMBERS.len() + Signal::COUNT;
/// Smaller shares are not worth a line, and go into the baseline.
const LEAST_SHARE: f32 = 0.1;

#[derive(Serialize, Deserialize)]
pub struct CheapMembers {
    pub word_svm: TokenWeights,
    pub signal_svm: SignalWeights,
    pub bayes: TokenWeights,
}

impl CheapMembers {
    pub fn outputs(&self, evidence: &Evidence) -> Outputs {
        let mut outputs = Outputs::default();
        outputs[Member::WordSvm] = Some(self.word_svm.score(evidence.tokens.weighted()));
        outputs[Member::SignalSvm] = Some(self.signal_svm.score(&evidence.signals));
        outputs[Member::Bayes] = Some(self.bayes.score(linear::bayes_input(evidence)));
        outputs
    }
}

pub fn combiner_inputs(outputs: &Outputs, signals: &Signals) -> [f32; COMBINER_INPUTS] {
    std::array::from_fn(|at| match CHEAP_MEMBERS.get(at) {
        Some(&member) => outputs[member].unwrap_or_default(),
        None => signals.values()[at - CHEAP_MEMBERS.len()],
    })
}

/// The combiner's output, split into reasons that add up to it.
pub fn combine(combiner: &Forest, outputs: Outputs, signals: &Signals) -> Score {
    let mut shares = [0.0; COMBINER_INPUTS];
    let total = combiner.score(&combiner_inputs(&outputs, signals), &mut shares);
    let (member_shares, signal_shares) = shares.split_at(CHEAP_MEMBERS.len());
    let mut score = Score { reasons: Vec::with_capacity(16), outputs };
    for (member, &share) in CHEAP_MEMBERS.into_iter().zip(member_shares) {
        score.add(member, share, None);
    }
    for (signal, &share) in Signal::iter().zip(signal_shares) {
        if signals.has(signal) && share.abs() >= LEAST_SHARE {
            score.add(signal, share, signals.detail(signal));
        }
    }
    score.reasons.push(Reason::new(Rule::Baseline, total - score.points(), None));
    score
}

/// Turns a neural member's output into points, by how far it disagrees with base.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Term {
    pub per_output: f32,
    pub per_base: f32,
    pub offset: f32,
    /// The most points either way. This is what lets the member be skipped.
    pub bound: f32,
}

impl Term {
    pub fn points(&self, output: f32, base: f32) -> f32 {
        (self.per_output * output + self.per_base * base + self.offset)
            .min(self.bound)
            .max(-self.bound)
    }
}

/// A bundle that is ready to score.
pub struct Model {
    pub bundle: Bundle,
    pub backend: Backend,
    lstm: Network,
}

impl Model {
    pub fn new(bundle: Bundle, backend: Backend) -> Self {
        let lstm = Network::new(bundle.lstm.onnx.clone(), bundle.vectors.shape(), backend);
        Self { bundle, backend, lstm }
    }

    pub fn base(&self, evidence: &Evidence) -> Score {
        combine(&self.bundle.combiner, self.bundle.members.outputs(evidence), &evidence.signals)
    }

    pub fn lstm(&self, words: &[Word]) -> Result<f32> {
        self.lstm.run(self.bundle.vectors.sequence(words))
    }

    pub fn leans_to_phishing(&self, evidence: &Evidence) -> bool {
        self.bundle.phish.score(linear::phish_input(evidence)) > 0.0
    }
}
