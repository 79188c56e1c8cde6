//! Puts out-of-fold scores on the scale of points.

use crate::{config::Thresholds, model::Term};

/// The share of good mail, out of fold, that reaches the default tag threshold.
const TAGGED_HAM: f64 = 0.002;

/// What to add to log-odds to get points. One point stays one unit of log-odds.
pub fn shift(scored: &[(f32, bool)]) -> f32 {
    // Too little ham says nothing about its tail, and even odds are never enough to tag.
    Thresholds::default().tag - (super::figures::cut_off(scored, TAGGED_HAM) + 0.01).max(1.0)
}

/// One message, as a neural term finds it.
pub struct Residue {
    pub output: f32,
    pub base: f32,
    /// Base and the terms before this one.
    pub so_far: f32,
    pub junk: bool,
}

/// Fits a bounded correction by logistic regression.
pub fn fit_term(rows: &[Residue], bound: f32) -> Term {
    const STEPS: usize = 400;
    let mut term = Term { per_output: 0.0, per_base: 0.0, offset: 0.0, bound };
    for _ in 0..STEPS {
        // A Newton step for each weight by itself, damped because output and base go together.
        let (mut slopes, mut curvatures) = ([0.0; 3], [1.0; 3]);
        for &Residue { output, base, so_far, junk } in rows {
            let points = term.points(output, base);
            let chance = 1.0 / (1.0 + (-so_far - points).exp());
            for (at, input) in
                [output, base, 1.0].into_iter().enumerate().filter(|_| points.abs() < bound)
            {
                slopes[at] += (chance - f32::from(junk)) * input;
                curvatures[at] += chance * (1.0 - chance) * input * input;
            }
        }
        let step = |at: usize| 0.3 * slopes[at] / curvatures[at];
        term.per_output = (term.per_output - step(0)).clamp(0.0, 2.0);
        term.per_base = (term.per_base - step(1)).clamp(-0.7, 0.0);
        term.offset -= step(2);
    }
    term
}

impl Term {
    /// The same correction for a base that `shift` has been added to.
    pub(super) fn shifted(self, shift: f32) -> Self {
        Self { offset: self.offset - self.per_base * shift, ..self }
    }
}
