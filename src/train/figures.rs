//! Detection figures from scores and labels.

use std::fmt;

use serde::Serialize;

/// Junk is the positive class. Rates are fractions.
#[derive(Clone, Debug, Serialize)]
pub struct Figures {
    pub model: String,
    pub accuracy: f64,
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
    pub true_positives: usize,
    pub false_negatives: usize,
    pub false_positives: usize,
    pub true_negatives: usize,
    /// These three need both kinds of mail.
    pub one_minus_auc: Option<f64>,
    pub caught_at_1_percent: Option<f64>,
    pub caught_at_0_1_percent: Option<f64>,
}

impl Figures {
    /// `scored` holds each message's score and whether it is junk.
    pub fn new(model: impl Into<String>, scored: &[(f32, bool)], threshold: f32) -> Self {
        let count = |flagged, junk| {
            scored.iter().filter(|row| (row.0 >= threshold, row.1) == (flagged, junk)).count()
        };
        let [caught, missed, junked, passed] =
            [count(true, true), count(false, true), count(true, false), count(false, false)];
        let ham = ranked_ham(scored);
        let junk = || scored.iter().filter(|row| row.1).map(|row| row.0);
        let has_both = !ham.is_empty() && caught + missed > 0;
        let caught_at = |share| {
            let cut_off = cut_off(scored, share);
            has_both
                .then(|| ratio(junk().filter(|&score| score > cut_off).count(), caught + missed))
        };
        // Twice the pairs in which the junk outranks the ham, with a tie as half.
        let outranked = junk().map(|score| {
            ham.partition_point(|&h| h < score) + ham.partition_point(|&h| h <= score)
        });
        Self {
            model: model.into(),
            accuracy: ratio(caught + passed, scored.len()),
            precision: ratio(caught, caught + junked),
            recall: ratio(caught, caught + missed),
            f1: ratio(2 * caught, 2 * caught + missed + junked),
            true_positives: caught,
            false_negatives: missed,
            false_positives: junked,
            true_negatives: passed,
            one_minus_auc: has_both
                .then(|| 1.0 - ratio(outranked.sum(), 2 * ham.len() * (caught + missed))),
            caught_at_1_percent: caught_at(0.01),
            caught_at_0_1_percent: caught_at(0.001),
        }
    }
}

pub fn ratio(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

fn ranked_ham(scored: &[(f32, bool)]) -> Vec<f32> {
    let mut ham: Vec<f32> = scored.iter().filter(|row| !row.1).map(|row| row.0).collect();
    ham.sort_by(f32::total_cmp);
    ham
}

/// The score that at most `share` of the ham is above.
pub fn cut_off(scored: &[(f32, bool)], share: f64) -> f32 {
    let ham = ranked_ham(scored);
    ham.iter().rev().nth((share * ham.len() as f64) as usize).copied().unwrap_or_default()
}

/// One line a model, in percent, and its confusion matrix.
pub struct Table<'a>(pub &'a [Figures]);

impl fmt::Display for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{:54}{:>21}{:>16}{:>16}", "", "caught at FP of", "junk", "ham")?;
        writeln!(
            f,
            "{:20}{:>8}{:>10}{:>8}{:>7}{:>7}{:>8}{:>7}{:>9}{:>7}{:>9}{:>7}",
            "model",
            "accuracy",
            "precision",
            "recall",
            "F1",
            "1-AUC",
            "1%",
            "0.1%",
            "flagged",
            "missed",
            "flagged",
            "passed"
        )?;
        for row in self.0 {
            let percent =
                |rate: Option<f64>| rate.map_or("-".into(), |rate| format!("{:.2}", 100.0 * rate));
            let [accuracy, precision, recall, f1] =
                [row.accuracy, row.precision, row.recall, row.f1].map(Some).map(percent);
            let [auc, loose, strict] =
                [row.one_minus_auc, row.caught_at_1_percent, row.caught_at_0_1_percent]
                    .map(percent);
            writeln!(
                f,
                "{:20}{accuracy:>8}{precision:>10}{recall:>8}{f1:>7}{auc:>7}{loose:>8}{strict:>7}{:>9}{:>7}{:>9}{:>7}",
                row.model,
                row.true_positives,
                row.false_negatives,
                row.false_positives,
                row.true_negatives
            )?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_match_a_case_worked_by_hand() {
        let scored = [
            (1.0, false),
            (2.0, false),
            (6.0, false),
            (2.0, true),
            (5.0, true),
            (7.0, true),
            (9.0, true),
        ];
        let figures = Figures::new("x", &scored, 5.0);
        assert_eq!(
            (figures.true_positives, figures.false_negatives, figures.false_positives),
            (3, 1, 1)
        );
        assert_eq!(
            (figures.accuracy, figures.precision, figures.recall, figures.f1),
            (5.0 / 7.0, 0.75, 0.75, 0.75)
        );
        assert_eq!(figures.one_minus_auc, Some(1.0 - 9.5 / 12.0));
        assert_eq!(figures.caught_at_1_percent, Some(0.5));
        assert_eq!(Figures::new("x", &scored[..3], 5.0).one_minus_auc, None);
    }
}
