//! The ensemble: `score = base + clamp(LSTM) + clamp(URL CNN)`. Base is boosted trees over the
//! cheap members and the signals.

mod bundle;
mod forest;
pub mod linear;
mod neural;
mod onnx;
pub mod url;
mod vectors;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use strum::{EnumCount, IntoEnumIterator};

pub use bundle::Bundle;
pub use forest::{Forest, Node};
pub use linear::{SignalWeights, TokenWeights};
pub use neural::{NEURAL_MEMBERS, Networks, Neural, Term};
pub use onnx::{Backend, Network, Runtime};
pub use vectors::{STEPS, WordVectors};

use crate::{
    evidence::{Evidence, Signal, Signals, WORD_GROUPS},
    score::{Member, Outputs, Reason, Rule, Score},
};

const CHEAP_MEMBERS: [Member; 3] = [Member::WordSvm, Member::SignalSvm, Member::Bayes];
/// The word SVM speaks twice: on the words alone, and on everything.
pub const MEMBER_INPUTS: usize = 1 + CHEAP_MEMBERS.len();
pub const COMBINER_INPUTS: usize = MEMBER_INPUTS + Signal::COUNT;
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
        let (words, rest) = evidence.tokens.split_at(WORD_GROUPS);
        outputs.words_alone = self.word_svm.bias + self.word_svm.read_all(words);
        outputs[Member::WordSvm] = Some(outputs.words_alone + self.word_svm.read_all(rest));
        outputs[Member::SignalSvm] = Some(self.signal_svm.score(&evidence.signals));
        outputs[Member::Bayes] = Some(self.bayes.dot(linear::bayes_input(evidence)));
        outputs
    }
}

pub fn combiner_inputs(outputs: &Outputs, signals: &Signals) -> [f32; COMBINER_INPUTS] {
    let words_alone = outputs[Member::WordSvm].and(Some(outputs.words_alone));
    let members = [words_alone].into_iter().chain(CHEAP_MEMBERS.map(|member| outputs[member]));
    let mut inputs = members.map(Option::unwrap_or_default).chain(signals.values().iter().copied());
    std::array::from_fn(|_| inputs.next().unwrap_or_default())
}

/// The combiner's output, split into reasons that add up to it.
pub fn combine(
    combiner: &Forest,
    signal_svm: &SignalWeights,
    outputs: Outputs,
    signals: &Signals,
) -> Score {
    let mut shares = [0.0; COMBINER_INPUTS];
    let total = combiner.score(&combiner_inputs(&outputs, signals), &mut shares);
    shares[1] += shares[0];
    let (member_shares, signal_shares) = shares[1..].split_at_mut(CHEAP_MEMBERS.len());
    let mut score = Score { reasons: Vec::with_capacity(16), outputs };
    let accusations = signal_svm.terms(signals).map(|term| term.max(0.0));
    let accused: f32 = accusations.iter().sum();
    for (member, &mut share) in CHEAP_MEMBERS.into_iter().zip(member_shares) {
        // The signals that made the signal SVM accuse say more than its own name would.
        if member == Member::SignalSvm && share > 0.0 && accused > 0.0 {
            signal_shares
                .iter_mut()
                .zip(accusations)
                .for_each(|(own, term)| *own += share * term / accused);
        } else {
            score.add(member, share, None);
        }
    }
    for (signal, &mut share) in Signal::iter().zip(signal_shares) {
        if signals.has(signal) && (share.abs() >= LEAST_SHARE || signal.is_payload()) {
            score.add(signal, share, signals.detail(signal));
        }
    }
    score.reasons.push(Reason::new(Rule::Baseline, total - score.points(), None));
    score
}

/// A bundle that is ready to score.
pub struct Model {
    pub bundle: Bundle,
    pub backend: Backend,
    networks: Networks,
}

impl Model {
    pub fn new(bundle: Bundle, backend: Backend) -> Self {
        let networks = Networks::new(
            bundle.neural.each_ref().map(|neural| neural.onnx.clone()),
            &bundle.vectors,
            backend,
        );
        Self { bundle, backend, networks }
    }

    pub fn base(&self, evidence: &Evidence) -> Score {
        let Bundle { combiner, members, .. } = &self.bundle;
        combine(combiner, &members.signal_svm, members.outputs(evidence), &evidence.signals)
    }

    /// The neural members that have something to read in this message.
    pub fn terms(&self, evidence: &Evidence) -> impl Iterator<Item = (Member, Term)> {
        let terms =
            NEURAL_MEMBERS.into_iter().zip(self.bundle.neural.each_ref().map(|neural| neural.term));
        terms.filter(|(member, _)| *member != Member::UrlCnn || !evidence.urls.is_empty())
    }

    pub fn run(&self, member: Member, evidence: &Evidence) -> Result<Option<f32>> {
        self.networks.run(member, evidence, &self.bundle.vectors)
    }

    pub fn leans_to_phishing(&self, evidence: &Evidence) -> bool {
        self.bundle.phish.dot(linear::phish_input(evidence)) > 0.0
    }
}
