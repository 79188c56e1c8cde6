//! Measures a bundle on labelled mail.

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use strum::IntoEnumIterator;

use super::{Places, figures::Figures};
use crate::{
    context::Context,
    filter::Filter,
    score::{Member, Outputs},
};

/// Figures for each member and, last, for the ensemble as the filter's settings run it.
pub fn evaluate(
    mut filter: Filter,
    places: &Places,
    progress: &ProgressBar,
) -> Result<Vec<Figures>> {
    let judge = |filter: &Filter| {
        places.map(progress, |label, stored| {
            let verdict =
                filter.judge(&stored.raw, &Context::stored(&stored.raw, &filter.settings));
            ((verdict.score, label.is_junk()), (verdict.models, label.is_junk()))
        })
    };
    let (scored, _): (Vec<_>, Vec<_>) = judge(&filter)?.into_iter().unzip();
    ensure!(!scored.is_empty(), "there is no mail to evaluate");
    filter.settings.model.cascade = false;
    let (_, outputs): (Vec<_>, Vec<_>) = judge(&filter)?.into_iter().unzip();
    let ensemble = Figures::new("ensemble", &scored, filter.settings.thresholds.tag);
    Ok(members_alone(&outputs).chain([ensemble]).collect())
}

pub(super) fn members_alone(outputs: &[(Outputs, bool)]) -> impl Iterator<Item = Figures> {
    Member::iter().map(|member| {
        let scored: Vec<_> = outputs
            .iter()
            .map(|(outputs, junk)| (outputs[member].unwrap_or(f32::MIN), *junk))
            .collect();
        Figures::new(member.key(), &scored, 0.0)
    })
}
