//! The hashed tokens that the linear members read.

use super::{
    identity::Identity,
    words::{self, Word, join},
};
use crate::message::{Host, Message};

pub type Token = u32;

const LINKS_READ: usize = 12;
const LEAST_OF_TEXT: usize = 24;
const LEAST_OF_LINKS: usize = 4;

/// Tokens of one kind, each once, in the order of their first use.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group {
    pub tokens: Vec<Token>,
    /// A reading may stop anywhere from here on, so that filler cannot dilute what came before.
    pub least: usize,
}

/// Each group is scaled by itself, so that a long body does not drown the sender.
pub type Tokens = [Group; 6];

/// The first groups are the subject and the text.
pub const WORD_GROUPS: usize = 2;

/// The token for a word of the text.
pub fn text_token(word: Word) -> Token {
    join(words::hash("text"), word)
}

/// `words` are the subject's, `subject_words` of them, and then the body's. `is_believed` says
/// that it seems to be from the known sender in From.
pub(super) fn gather(
    message: &Message,
    sender: &Identity,
    is_believed: bool,
    words: &[Word],
    subject_words: usize,
) -> Tokens {
    let mut found = Collector::default();
    found.add_run("subject", &words[..subject_words]);
    let subject = found.take(usize::MAX);
    found.add_run("text", words);
    let text = found.take(LEAST_OF_TEXT);

    let from = &message.headers.from;
    // In junk a brand's name stands for forgery, which must not count against the brand itself.
    if !is_believed {
        found.add_words("name", &from.name);
        found.add_words("domain", from.host.as_ref().map_or("", Host::name));
    }
    found.add_words("mailbox", from.local_part());

    found.add_shape("name shape", &from.name);
    found.add_shape("mailbox shape", from.local_part());
    found.add_shape("domain shape", from.host.as_ref().map_or("", Host::name));
    let from = found.take(usize::MAX);

    for link in message.body.visible_links().take(LINKS_READ).flat_map(|link| link.hops()) {
        found.add_host("host", &link.host, sender);

        found.add_shape("path shape", link.path());
        if !sender.brands.knows(&link.host) {
            found.add_words("path", link.path().split('?').next().unwrap_or_default());
        }
    }
    let links = found.take(LEAST_OF_LINKS);

    for host in &message.body.image_hosts {
        found.add_host("image", host, sender);
    }
    for file in &message.attachments {
        found.add_words("file", &file.extension());
    }
    let files = found.take(usize::MAX);
    let place = words::hash("markup");
    message.body.markup.iter().for_each(|&shape| found.add(join(place, shape)));
    [subject, text, from, links, files, found.take(usize::MAX)]
}

struct Collector {
    tokens: Vec<Token>,
    /// One bit for each token's low 16. The rare clash drops a token, the same one every time.
    seen: [u64; 1024],
    words: Vec<Word>,
}

impl Default for Collector {
    fn default() -> Self {
        Self { tokens: Vec::new(), seen: [0; 1024], words: Vec::new() }
    }
}

impl Collector {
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
        words::read(text, 6, &mut words);
        words.drain(..).for_each(|word| self.add(join(place, word)));
        self.words = words;
    }

    /// The pattern of letters, digits and marks, in which `Ab Cd` and `Efg Hi` are alike.
    fn add_shape(&mut self, place: &str, text: &str) {
        let class = |byte: u8| match byte {
            b'a'..=b'z' | 0x80.. => b'a',
            b'A'..=b'Z' => b'A',
            b'0'..=b'9' => b'0',
            mark => mark,
        };
        let mut last = 0;
        let runs =
            text.bytes().map(class).filter(|&class| std::mem::replace(&mut last, class) != class);
        self.add(runs.take(8).fold(words::hash(place), |shape, class| join(shape, class.into())));
    }

    fn add_host(&mut self, place: &str, host: &Host, sender: &Identity) {
        let is_brands_own = !sender.owners.is_empty() && sender.is_home(host);
        self.add_words(place, if is_brands_own { "" } else { host.name() });
    }

    /// Forgets the group's tokens too, so that its length has no effect on the next.
    fn take(&mut self, least: usize) -> Group {
        self.tokens.iter().for_each(|&token| self.seen[token as usize / 64 % 1024] = 0);
        Group { least: least.min(self.tokens.len()), tokens: std::mem::take(&mut self.tokens) }
    }
}
