//! What the models read: words in order, hashed tokens and named signals.

mod attachments;
mod brands;
mod headers;
pub mod hosts;
mod links;
mod phrases;
mod signal;
mod tokens;
mod topics;
pub mod words;

pub use signal::{Signal, Signals};
pub use tokens::{Token, Tokens};

use crate::{context::Context, message::Message};
use words::Word;

/// Raise this with any change to what is extracted, tables included: a bundle fits one version.
pub const FEATURE_VERSION: u32 = 1;

const SUBJECT_WORDS: usize = 30;
const BODY_WORDS: usize = 600;
/// Preview lines, and the parts of a layout meant for other screens, stay below this.
const HARMLESS_HIDDEN_LETTERS: usize = 300;

#[derive(Clone, Debug, PartialEq)]
pub struct Evidence {
    /// The subject and then the visible text.
    pub words: Vec<Word>,
    pub tokens: Tokens,
    pub signals: Signals,
}

impl Evidence {
    pub fn gather(message: &Message, context: &Context) -> Self {
        let Message { headers, body, .. } = message;
        let mut words = Vec::with_capacity(SUBJECT_WORDS + BODY_WORDS);
        words::read(&headers.subject, SUBJECT_WORDS, &mut words);
        let subject_words = words.len();
        words::read(&body.text, BODY_WORDS, &mut words);

        let mut signals = Signals::default();
        headers::note(headers, context.sender_of(message), &mut signals);
        links::note(body, headers.from.host.as_ref(), &mut signals);
        attachments::note(&message.attachments, &mut signals);
        topics::note(&words, &mut signals);
        signals.set(Signal::WordsBrand, brands::mentions(&words) as f32);
        signals.flag(Signal::MimeMalformed, message.malformed);
        signals.flag(Signal::LittleText, words.len() - subject_words < 10);
        signals.flag(Signal::HiddenText, body.hidden_letters > HARMLESS_HIDDEN_LETTERS);
        signals.flag(Signal::HtmlScript, !body.scripts.is_empty());
        signals.flag(Signal::HtmlForm, !body.form_targets.is_empty());
        Self { tokens: Tokens::new(message, &words, subject_words), words, signals }
    }
}

#[cfg(test)]
mod tests;
