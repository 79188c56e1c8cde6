//! Measures a bundle on labelled mail, and a training run on its own folds.

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use strum::IntoEnumIterator;

use super::{
    Places,
    figures::{Figures, ratio},
    report::{Cascade, Level, Report, Unseen},
    stack::{self, Row, Stack},
};
use crate::{
    config::Settings,
    context::Context,
    filter::Filter,
    policy::{Category, Policy},
    score::{Member, Outputs, Score},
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

fn members_alone(outputs: &[(Outputs, bool)]) -> impl Iterator<Item = Figures> {
    Member::iter().map(|member| {
        let scored: Vec<_> = outputs
            .iter()
            .map(|(outputs, junk)| (outputs[member].unwrap_or(f32::MIN), *junk))
            .collect();
        Figures::new(member.key(), &scored, 0.0)
    })
}

pub(super) fn report(
    rows: &[Row],
    stack: &Stack,
    seed: u64,
    progress: &ProgressBar,
) -> Result<Report> {
    let real: Vec<&Row> = rows.iter().filter(|row| !row.sample.is_generated()).collect();
    let of_real = |scores: &[Score]| -> Vec<Score> {
        scores
            .iter()
            .zip(rows)
            .filter(|(_, row)| !row.sample.is_generated())
            .map(|(score, _)| score.clone())
            .collect()
    };
    let scores = of_real(&stack.scores);
    let policy = Policy { settings: &Settings::default(), context: &Context::default() };
    let tag = policy.settings.thresholds.tag;
    let labelled = |scores: &[Score]| -> Vec<(f32, bool)> {
        scores
            .iter()
            .zip(&real)
            .map(|(score, row)| (score.points(), row.sample.is_junk()))
            .collect()
    };
    let scored = labelled(&scores);

    let outputs: Vec<_> = real.iter().map(|row| (row.outputs, row.sample.is_junk())).collect();
    let mut models: Vec<_> =
        members_alone(&outputs).chain([Figures::new("ensemble", &scored, tag)]).collect();
    for member in Member::iter() {
        let scores = of_real(&stack::fit(rows, Some(member), seed)?.scores);
        models.push(Figures::new(format!("without {}", member.key()), &labelled(&scores), tag));
        progress.inc(1);
    }

    let bound: f32 = stack.terms.iter().map(|term| term.bound).sum();
    let (before, after): (Vec<_>, Vec<_>) = (scores.iter().zip(&scored))
        .map(|(score, &(points, junk))| {
            ((points - score.points_for(Member::Lstm), junk), (points, junk))
        })
        .filter(|((base, _), _)| policy.differs(base - bound, base + bound))
        .unzip();
    let cascade = Cascade {
        share: ratio(after.len(), scored.len()),
        models: [
            Figures::new("without lstm", &before, tag),
            Figures::new("with lstm", &after, tag),
        ],
    };

    let messages: Vec<Unseen> = (rows.iter().zip(&stack.scores))
        .map(|(row, score)| Unseen {
            name: row.sample.name.clone(),
            label: row.sample.label,
            score: score.clone(),
            leans_to_phishing: row.leans_to_phishing,
        })
        .collect();
    let flagged_junk = || {
        messages
            .iter()
            .zip(rows)
            .filter(|(_, row)| !row.sample.is_generated())
            .map(|(message, _)| message)
            .filter(|message| message.label.is_junk() && message.score.points() >= tag)
    };
    let told = flagged_junk()
        .filter(|message| message.leans_to_phishing == (message.label == Category::Phish));
    Ok(Report {
        models,
        cascade,
        levels: [3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 12.0]
            .map(|points| Level::new(points, &scored))
            .into(),
        phish_or_spam_accuracy: ratio(told.count(), flagged_junk().count()),
        messages,
    })
}
