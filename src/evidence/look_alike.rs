//! Names that a hurried reader would take for other names.

use super::words;
use crate::message::Host;

/// One spelling for all that look the same, such as `paypal`, `paypa1` and `PayPaI`.
pub fn skeleton(folded: &str) -> String {
    let letters = folded.chars().map(|letter| match letter {
        '0' => 'o',
        '1' | 'i' => 'l',
        '3' => 'e',
        '5' => 's',
        _ => letter,
    });
    let shape: String = letters.collect();
    if shape.contains("rn") || shape.contains("vv") {
        shape.replace("rn", "m").replace("vv", "w")
    } else {
        shape
    }
}

/// The skeleton of a host's registered label, and then of each word in it and in its subdomains.
pub fn pieces(host: &Host) -> Vec<String> {
    let readable = |name: &str| match name.contains("xn--") {
        true => words::folded(&idna::domain_to_unicode(name).0),
        false => name.split(['.', '-', '_']).map(String::from).collect(),
    };
    let label = readable(host.label());
    let whole = [label.concat()];
    let words = whole.into_iter().chain(label).chain(readable(host.subdomain()));
    words.filter(|word| word.len() > 1).take(12).map(|word| skeleton(&word)).collect()
}

/// Whether any piece is `name`, or for a longer name holds it or is one slip away from it.
pub fn resembles(pieces: &[String], name: &str) -> bool {
    pieces.iter().any(|piece| match name.len() {
        0..=2 => false,
        3..=4 => piece == name,
        _ => piece.contains(name) || is_one_slip_from(piece, name),
    })
}

pub fn is_one_slip_from(piece: &str, name: &str) -> bool {
    piece.len().abs_diff(name.len()) <= 1 && strsim::osa_distance(piece, name) <= 1
}

/// Whether a word looks machine-made: unpronounceable, or letters and digits in turn.
pub fn is_random(word: &str) -> bool {
    let bytes = word.as_bytes();
    let consonant_runs = bytes.split(|byte| {
        !byte.is_ascii_alphabetic() || b"aeiouyh".contains(&byte.to_ascii_lowercase())
    });
    let changes = |pair: &&[u8]| {
        pair.iter().all(u8::is_ascii_alphanumeric)
            && (pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()))
    };
    consonant_runs.map(<[u8]>::len).max() >= Some(6)
        || bytes.windows(2).filter(changes).count() >= 4
}

/// As in "pIan" and "1OO", but not "LinkedIn" or "userId".
pub fn has_swapped_letters(text: &str) -> bool {
    text.as_bytes().windows(3).any(|letters| match letters {
        [b'a'..=b'z', b'I', b'd' | b'm' | b'n' | b's' | b't'] => false,
        [b'a'..=b'z', b'I', b'a'..=b'z'] | [b'0'..=b'9', b'O', b'O'] => true,
        [before, b'0', after] => before.is_ascii_lowercase() && after.is_ascii_lowercase(),
        _ => false,
    })
}
