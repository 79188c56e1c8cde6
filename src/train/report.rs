//! What training measured on mail that each model had not seen.

use std::fmt;

use serde::Serialize;

use super::figures::{Figures, Table, ratio};
use crate::{policy::Category, score::Score};

#[derive(Serialize)]
pub struct Report {
    /// Each member alone, the ensemble, and the ensemble fitted again without each member.
    pub models: Vec<Figures>,
    pub cascade: Cascade,
    pub levels: Vec<Level>,
    /// The share of flagged junk that is rightly called phishing or spam.
    pub phish_or_spam_accuracy: f64,
    #[serde(skip)]
    pub messages: Vec<Unseen>,
}

/// A message's score from models that were fitted without its fold.
pub struct Unseen {
    pub name: String,
    pub label: Category,
    pub score: Score,
    pub leans_to_phishing: bool,
}

/// The messages that are close enough to a default threshold for the LSTM to run.
#[derive(Serialize)]
pub struct Cascade {
    pub share: f64,
    /// Figures on those messages alone, without and with the LSTM.
    pub models: [Figures; 2],
}

#[derive(Serialize)]
pub struct Level {
    pub points: f32,
    pub ham_flagged: f64,
    pub junk_flagged: f64,
}

impl Level {
    pub fn new(points: f32, scored: &[(f32, bool)]) -> Self {
        let figures = Figures::new("", scored, points);
        let ham_flagged =
            ratio(figures.false_positives, figures.false_positives + figures.true_negatives);
        Self { points, ham_flagged, junk_flagged: figures.recall }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "Out of fold, in percent:\n\n{}", Table(&self.models))?;
        writeln!(
            f,
            "{:.1}% of the messages reach the LSTM. On those:\n",
            100.0 * self.cascade.share
        )?;
        writeln!(f, "{}", Table(&self.cascade.models))?;
        writeln!(
            f,
            "Phishing is told from spam in {:.1}% of flagged junk.\n",
            100.0 * self.phish_or_spam_accuracy
        )?;
        writeln!(f, "threshold  ham flagged  junk flagged")?;
        self.levels.iter().try_for_each(|level| {
            writeln!(
                f,
                "{:9}{:12.2}%{:13.1}%",
                level.points,
                100.0 * level.ham_flagged,
                100.0 * level.junk_flagged
            )
        })
    }
}
