//! Splits the mail so that each fold is as strange to the rest as next month's mail will be.

use std::collections::BTreeMap;

use super::Sample;

pub const FOLDS: usize = 5;

/// A small source goes whole into one fold, as does one that is a single group. A large one is cut
/// into periods, with each group kept in the period of its first message.
pub fn assign(samples: &[Sample]) -> Vec<usize> {
    let mut sources: BTreeMap<(&str, bool), Vec<usize>> = BTreeMap::new();
    for (index, sample) in samples.iter().enumerate() {
        sources.entry((&sample.entry.source, sample.is_junk())).or_default().push(index);
    }
    let mut sources: Vec<_> = sources.into_values().collect();
    sources.sort_by_key(|members| std::cmp::Reverse(members.len()));

    let mut folds = vec![0; samples.len()];
    let mut sizes = [[0; FOLDS]; 2];
    let mut fold_of_source = BTreeMap::new();
    for members in sources {
        let first = &samples[members[0]];
        let is_large = members.len() * 32 > samples.len();
        // Holding that out would show how a model does on a kind of mail that it has never met.
        let of_its_kind = |sample: &&Sample| sample.entry.slice == first.entry.slice;
        let is_most_of_its_kind =
            2 * members.iter().map(|&index| &samples[index]).filter(of_its_kind).count()
                > samples.iter().filter(of_its_kind).count();
        if (is_large || is_most_of_its_kind)
            && members.iter().any(|&index| samples[index].entry.group != first.entry.group)
        {
            cut_into_periods(samples, &members, &mut folds);
            continue;
        }
        let sizes = &mut sizes[usize::from(first.is_junk())];
        let emptiest = (0..FOLDS).min_by_key(|&fold| sizes[fold]).unwrap_or_default();
        let fold = *fold_of_source.entry(&first.entry.source).or_insert(emptiest);
        sizes[fold] += members.len();
        members.iter().for_each(|&index| folds[index] = fold);
    }
    folds
}

fn cut_into_periods(samples: &[Sample], members: &[usize], folds: &mut [usize]) {
    let mut groups: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for &index in members {
        groups.entry(&samples[index].entry.group).or_default().push(index);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_cached_key(|group| group.iter().filter_map(|&index| samples[index].date).min());
    let mut placed = 0;
    for group in groups {
        let fold = (placed + group.len() / 2) * FOLDS / members.len();
        group.iter().for_each(|&index| folds[index] = fold);
        placed += group.len();
    }
}
