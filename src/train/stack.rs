//! The second level: the combiner and the LSTM's term, fitted on out-of-fold outputs.

use anyhow::Result;
use rayon::prelude::*;

use super::{
    Sample, calibration,
    combiner::{self, Inputs},
    folds::FOLDS,
};
use crate::{
    model::{self, Forest, Term},
    score::{Member, Outputs, Score},
};

const LSTM_BOUND: f32 = 3.0;

pub struct Row<'a> {
    pub sample: &'a Sample,
    pub fold: usize,
    pub outputs: Outputs,
    pub leans_to_phishing: bool,
}

pub struct Stack {
    pub combiner: Forest,
    pub lstm: Term,
    /// For each row that is real mail, its score from a combiner that did not see its fold.
    pub scores: Vec<Score>,
}

pub fn fit(rows: &[Row], without: Option<Member>, seed: u64) -> Result<Stack> {
    let outputs = |row: &Row| {
        let mut outputs = row.outputs;
        without.inspect(|&member| outputs[member] = None);
        outputs
    };
    let example = |row: &Row| -> (Inputs, bool) {
        (model::combiner_inputs(&outputs(row), &row.sample.evidence.signals), row.sample.is_junk())
    };
    // The last is fitted on every fold.
    let mut forests: Vec<Forest> = (0..=FOLDS)
        .into_par_iter()
        .map(|fold| {
            combiner::fit(
                &rows.iter().filter(|row| row.fold != fold).map(example).collect::<Vec<_>>(),
                seed,
            )
        })
        .collect::<Result<_>>()?;

    let real = || rows.iter().filter(|row| !row.sample.is_generated());
    let base = |forests: &[Forest], row: &Row| {
        model::combine(&forests[row.fold], outputs(row), &row.sample.evidence.signals)
    };
    let lstm_output = |row: &Row| outputs(row)[Member::Lstm].unwrap_or_default();
    let bases: Vec<_> = real()
        .map(|row| (lstm_output(row), base(&forests, row).points(), row.sample.is_junk()))
        .collect();
    let term =
        calibration::fit_term(&bases, if without == Some(Member::Lstm) { 0.0 } else { LSTM_BOUND });
    let totals: Vec<_> = bases
        .iter()
        .map(|&(output, base, junk)| (base + term.points(output, base), junk))
        .collect();

    let shift = calibration::shift(&totals);
    let lstm = term.shifted(shift);
    forests.iter_mut().for_each(|forest| forest.bias += shift);
    let scores = real().map(|row| {
        let mut score = base(&forests, row);
        score.add(Member::Lstm, lstm.points(lstm_output(row), score.points()), None);
        score
    });
    Ok(Stack { scores: scores.collect(), lstm, combiner: forests.swap_remove(FOLDS) })
}
