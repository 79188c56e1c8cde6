//! The second level: the combiner and the neural terms, fitted on out-of-fold outputs.

use anyhow::Result;
use rayon::prelude::*;

use super::{
    Sample, calibration,
    combiner::{self, Inputs},
    folds::FOLDS,
};
use crate::{
    model::{self, Forest, NEURAL_MEMBERS, SignalWeights, Term},
    score::{Member, Outputs, Score},
};

/// URL models carry over badly from one source to another, so that voice is the smaller.
const BOUNDS: [f32; 2] = [3.0, 1.0];

pub struct Row<'a> {
    pub sample: &'a Sample,
    pub fold: usize,
    pub signal_svm: &'a SignalWeights,
    pub outputs: Outputs,
    pub leans_to_phishing: bool,
}

pub struct Stack {
    pub combiner: Forest,
    pub terms: [Term; 2],
    /// For each row of real mail, its score from a combiner that did not see its fold.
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
    let base = |forests: &[Forest], row: &Row| {
        model::combine(
            &forests[row.fold],
            row.signal_svm,
            outputs(row),
            &row.sample.evidence.signals,
        )
    };

    // Each term is fitted on what base and the terms before it still get wrong.
    let bases: Vec<f32> = rows.iter().map(|row| base(&forests, row).points()).collect();
    let mut totals = bases.clone();
    let terms: [Term; 2] = std::array::from_fn(|at| {
        let output = |index: usize| outputs(&rows[index])[NEURAL_MEMBERS[at]];
        let residue = |(index, row): (usize, &Row)| {
            Some(calibration::Residue {
                output: output(index)?,
                base: bases[index],
                so_far: totals[index],
                junk: row.sample.is_junk(),
            })
        };
        let term = calibration::fit_term(
            &rows
                .iter()
                .enumerate()
                .filter(|(_, row)| !row.sample.is_generated())
                .filter_map(residue)
                .collect::<Vec<_>>(),
            BOUNDS[at],
        );
        for (index, total) in totals.iter_mut().enumerate() {
            *total += output(index).map_or(0.0, |output| term.points(output, bases[index]));
        }
        term
    });

    let real = totals.iter().zip(rows).filter(|(_, row)| !row.sample.is_generated());
    let shift = calibration::shift(
        &real.map(|(&total, row)| (total, row.sample.is_junk())).collect::<Vec<_>>(),
    );
    let terms = terms.map(|term| term.shifted(shift));
    forests.iter_mut().for_each(|forest| forest.bias += shift);
    let scores = rows.iter().filter(|row| !row.sample.is_generated()).map(|row| {
        let mut score = base(&forests, row);
        let base = score.points();
        for (member, term) in NEURAL_MEMBERS.into_iter().zip(&terms) {
            score.outputs[member]
                .inspect(|&output| score.add(member, term.points(output, base), None));
        }
        score
    });
    Ok(Stack { scores: scores.collect(), terms, combiner: forests.swap_remove(FOLDS) })
}
