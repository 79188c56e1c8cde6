//! Finds known phrases in a run of words.

use foldhash::HashMap;

use super::words::{self, Word};

/// Every phrase is stored with its beginnings, so most words cost one failed look-up.
pub struct Phrases<T> {
    entries: HashMap<Word, Option<T>>,
}

impl<T> Default for Phrases<T> {
    fn default() -> Self {
        Self { entries: HashMap::default() }
    }
}

impl<T: Copy> Phrases<T> {
    pub fn add(&mut self, phrase: &[Word], value: T) {
        let mut whole = None;
        for key in keys(phrase) {
            self.entries.entry(key).or_default();
            whole = Some(key);
        }
        self.entries.extend(whole.map(|key| (key, Some(value))));
    }

    /// The longest phrase at each place, without overlaps.
    pub fn find<'a>(&'a self, mut text: &'a [Word]) -> impl Iterator<Item = T> + 'a {
        std::iter::from_fn(move || {
            while !text.is_empty() {
                let known = keys(text).map_while(|key| self.entries.get(&key)).enumerate();
                let longest = known.filter_map(|(last, value)| Some((last, (*value)?))).last();
                text = &text[longest.map_or(0, |(last, _)| last) + 1..];
                if let Some((_, value)) = longest {
                    return Some(value);
                }
            }
            None
        })
    }
}

/// The keys of the first word, the first two words, and so on.
fn keys(phrase: &[Word]) -> impl Iterator<Item = Word> {
    phrase.iter().scan(None, |key, &word| {
        *key = Some(key.map_or(word, |key| words::join(key, word)));
        *key
    })
}
