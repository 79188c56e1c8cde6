//! Signals from the text itself and from how it is presented.

use super::{
    Signal::*,
    Signals,
    headers::addresses_in,
    hosts::FREE_MAIL,
    topics,
    words::{self, Word},
};
use crate::message::Message;

/// Preview lines, and the parts of a layout meant for other screens, stay below this.
const HARMLESS_HIDDEN_LETTERS: usize = 300;
const OPENING_BYTES: usize = 4000;

pub(super) fn note(message: &Message, body_words: &[Word], signals: &mut Signals) {
    let Message { headers, body, .. } = message;
    signals.flag(MimeMalformed, message.malformed);
    signals.flag(HiddenText, body.hidden_letters > HARMLESS_HIDDEN_LETTERS);
    signals.flag(HtmlScript, !body.scripts.is_empty());
    signals.flag(HtmlForm, !body.form_targets.is_empty());
    signals.flag(PlainPartDiffers, tells_another_story(&message.unshown.text, body_words));

    let opening = body.text.trim_start();
    let opening = &opening[..opening.floor_char_boundary(OPENING_BYTES)];
    for found in addresses_in(opening).filter(|found| found.address != headers.from.address).take(5)
    {
        let is_recipient = headers.to.iter().any(|to| to.address == found.address);
        signals.flag(TextHasRecipient, is_recipient);
        let is_free = found.host.as_ref().is_some_and(|host| FREE_MAIL.names(host));
        signals.flag_for(TextFreeMail, is_free && !is_recipient, &found.address);
    }
    if let Some(number) = call_back_number(opening, signals) {
        signals.flag_for(CallBack, true, number);
    }
}

fn tells_another_story(plain: &str, shown: &[Word]) -> bool {
    let mut words = Vec::new();
    words::read(
        &plain[..plain.floor_char_boundary(OPENING_BYTES)]
            .split_whitespace()
            .filter(|word| !word.contains("://"))
            .take(80)
            .collect::<Vec<_>>()
            .join(" "),
        60,
        &mut words,
    );
    words.len() >= 40 && words.iter().filter(|word| shown.contains(word)).count() * 6 < words.len()
}

/// The number in a text that speaks of a charge and asks for a call. `topics` are the text's.
fn call_back_number<'a>(text: &'a str, topics: &Signals) -> Option<&'a str> {
    if !topics.has(WordsCall) || !topics.has(WordsPayment) {
        return None;
    }
    let runs =
        text.split(|c: char| !c.is_ascii_digit() && !"+()-. \u{A0}\u{2011}\u{2013}".contains(c));
    runs.map(|run| run.trim_matches(['.', '-', ' '])).find(|run| {
        let digits = run.bytes().filter(u8::is_ascii_digit).count();
        // Unbroken digits are an order number, unless they start like a toll-free one.
        (10..=13).contains(&digits)
            && (digits < run.len() || run.trim_start_matches('1').starts_with('8'))
    })
}

/// The same for an attachment. Real invoices give a number too, but not for calling a charge off.
pub fn call_back_number_in(text: &str) -> Option<&str> {
    const CALLING_OFF: &str = "cancel cancellation refund dispute unauthorized authorize authorise stornieren annuler cancelar annullare";
    let (words, mut found) = (words::hashes(text), Signals::default());
    topics::note(&words, &mut found);
    call_back_number(text, &found)
        .filter(|_| words::hashes(CALLING_OFF).iter().any(|word| words.contains(word)))
}
