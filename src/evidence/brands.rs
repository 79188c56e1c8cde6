//! The brands that phishers forge, from tables/brands.toml.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;

use super::{
    phrases::Phrases,
    words::{self, Word},
};

#[derive(Deserialize)]
struct Brand {
    names: Vec<String>,
}

static NAMES: LazyLock<Phrases<()>> = LazyLock::new(|| {
    let table: BTreeMap<String, Brand> =
        toml::from_str(include_str!("../../tables/brands.toml")).expect("the table is valid");
    let mut names = Phrases::new();
    table
        .values()
        .flat_map(|brand| &brand.names)
        .for_each(|name| names.add(&words::hashes(name), ()));
    names
});

pub(super) fn mentions(words: &[Word]) -> usize {
    NAMES.find(words).count()
}
