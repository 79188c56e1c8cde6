//! What a message talks about, in any language of tables/phrases.txt.

use std::sync::LazyLock;

use foldhash::HashSet;

use super::{
    Signal, Signals,
    phrases::Phrases,
    words::{self, Word},
};

/// A lure says what it wants early, and any long text touches on most topics somewhere.
pub(super) const WORDS_READ: usize = 220;

struct Table {
    topics: Phrases<Signal>,
    roles: HashSet<Word>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table { topics: Phrases::default(), roles: HashSet::default() };
    for section in include_str!("../../tables/phrases.txt").split("\n[").skip(1) {
        let (topic, lines) = section.split_once(']').expect("a topic's name ends in ]");
        let lists = lines.lines().filter_map(|line| Some(line.split_once(':')?.1));
        let phrases = lists.flat_map(|list| list.split(',')).map(words::hashes);
        if topic == "role" {
            table.roles.extend(phrases.flatten());
        } else {
            let name = format!("WORDS_{}", topic.to_uppercase());
            let signal = name.parse().expect("each topic has a signal");
            phrases.for_each(|phrase| table.topics.add(&phrase, signal));
        }
    }
    table
});

pub(super) fn note(words: &[Word], signals: &mut Signals) {
    TABLE.topics.find(&words[..words.len().min(WORDS_READ)]).for_each(|topic| signals.count(topic));
}

/// Whether a word of a sender's name is one like "support" or "billing".
pub fn is_role(word: Word) -> bool {
    TABLE.roles.contains(&word)
}
