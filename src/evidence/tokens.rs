//! The hashed tokens that the linear members read.

use super::words::{self, Word, join};
use crate::message::Message;

pub type Token = u32;

const LINKS_READ: usize = 20;

/// Each group is scaled to length one by itself, so that a long body does not drown the sender.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tokens {
    subject: Vec<Token>,
    text: Vec<Token>,
    sender: Vec<Token>,
    links: Vec<Token>,
}

impl Tokens {
    /// `words` are the subject's, `subject_words` of them, and then the body's.
    pub(super) fn new(message: &Message, words: &[Word], subject_words: usize) -> Self {
        let mut group = Group::default();
        group.add_run("subject", &words[..subject_words]);
        let subject = group.take();
        group.add_run("text", words);
        let text = group.take();

        let from = &message.headers.from;
        group.add_words("name", &from.name);
        group.add_words("mailbox", from.local_part());
        group.add_words("domain", from.host.as_ref().map_or("", |host| host.name()));
        let sender = group.take();

        for link in message.body.visible_links().take(LINKS_READ) {
            group.add_words("host", link.host.name());
            group.add_words("path", link.path().split('?').next().unwrap_or_default());
        }
        for file in &message.attachments {
            group.add_words("file", &file.extension());
        }
        Self { subject, text, sender, links: group.take() }
    }

    /// Every token with its value.
    pub fn weighted(&self) -> impl Iterator<Item = (Token, f32)> {
        [&self.subject, &self.text, &self.sender, &self.links].into_iter().flat_map(|group| {
            let value = (group.len() as f32).sqrt().recip();
            group.iter().map(move |&token| (token, value))
        })
    }
}

/// Collects tokens once each, in the order of their first use.
struct Group {
    tokens: Vec<Token>,
    /// One bit for each token's low 16. The rare clash drops a token, the same one every time.
    seen: [u64; 1024],
    words: Vec<Word>,
}

impl Default for Group {
    fn default() -> Self {
        Self { tokens: Vec::new(), seen: [0; 1024], words: Vec::new() }
    }
}

impl Group {
    fn add(&mut self, token: Token) {
        let (cell, bit) = (&mut self.seen[token as usize / 64 % 1024], 1 << (token % 64));
        if *cell & bit == 0 {
            *cell |= bit;
            self.tokens.push(token);
        }
    }

    /// Words and pairs of neighbours.
    fn add_run(&mut self, place: &str, words: &[Word]) {
        self.tokens.reserve(2 * words.len());
        let place = words::hash(place);
        let mut previous = None;
        for &word in words {
            let token = join(place, word);
            self.add(token);
            if let Some(previous) = previous.replace(token) {
                self.add(join(previous, word));
            }
        }
    }

    fn add_words(&mut self, place: &str, text: &str) {
        let (place, mut words) = (words::hash(place), std::mem::take(&mut self.words));
        words::read(text, 8, &mut words);
        words.drain(..).for_each(|word| self.add(join(place, word)));
        self.words = words;
    }

    fn take(&mut self) -> Vec<Token> {
        std::mem::take(&mut self.tokens)
    }
}
