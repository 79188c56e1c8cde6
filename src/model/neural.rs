//! The neural members. Each adds a bounded term to base, so it can be skipped.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Backend, Network, WordVectors, url};
use crate::{evidence::Evidence, score::Member};

/// In the order in which they run.
pub const NEURAL_MEMBERS: [Member; 2] = [Member::Lstm, Member::UrlCnn];

#[derive(Serialize, Deserialize)]
pub struct Neural {
    #[serde(with = "serde_bytes")]
    pub onnx: Vec<u8>,
    pub term: Term,
}

/// Turns a member's output into points, by how far it disagrees with base.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Term {
    pub per_output: f32,
    pub per_base: f32,
    pub offset: f32,
    /// The most points either way.
    pub bound: f32,
}

impl Term {
    pub fn points(&self, output: f32, base: f32) -> f32 {
        (self.per_output * output + self.per_base * base + self.offset)
            .min(self.bound)
            .max(-self.bound)
    }
}

pub struct Networks {
    lstm: Network,
    url_cnn: Network,
}

impl Networks {
    pub fn new([lstm, url_cnn]: [Vec<u8>; 2], vectors: &WordVectors, backend: Backend) -> Self {
        Self {
            lstm: Network::new(lstm, vectors.shape(), backend),
            url_cnn: Network::new(url_cnn, vec![1, url::LENGTH], backend),
        }
    }

    /// `None` if the message has nothing for that member to read.
    pub fn run(
        &self,
        member: Member,
        evidence: &Evidence,
        vectors: &WordVectors,
    ) -> Result<Option<f32>> {
        if member == Member::Lstm {
            return self.lstm.run(vectors.sequence(&evidence.words)).map(Some);
        }
        // One bad link is enough, however many good ones stand around it.
        evidence.urls.iter().try_fold(None, |worst: Option<f32>, url| {
            let output = self.url_cnn.run(url::characters(url).map(f32::from).into())?;
            Ok(Some(worst.map_or(output, |worst| worst.max(output))))
        })
    }
}
