//! Transfer encodings. mail-parser gives up at a stray byte, where a mail client reads on.

use std::borrow::Cow;

use mail_parser::decoders::{
    base64::{base64_decode, base64_decode_stream},
    quoted_printable::quoted_printable_decode_char,
};
use memchr::memchr;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Encoding {
    #[default]
    None,
    Base64,
    QuotedPrintable,
}

pub struct Decoded<'a> {
    pub bytes: Cow<'a, [u8]>,
    pub damaged: bool,
}

impl Encoding {
    pub fn named(name: &str) -> Self {
        match name.trim_matches(['"', ' ']).split([';', ' ', '(']).next() {
            Some(name) if name.eq_ignore_ascii_case("base64") => Self::Base64,
            Some(name) if name.eq_ignore_ascii_case("quoted-printable") => Self::QuotedPrintable,
            _ => Self::None,
        }
    }

    pub fn decode(self, data: &[u8]) -> Decoded<'_> {
        let (bytes, damaged) = match self {
            Self::None => (data.into(), false),
            Self::QuotedPrintable => (quoted_printable(data).into(), false),
            Self::Base64 => match base64_decode(data) {
                Some(bytes) => (bytes.into(), false),
                None => (base64_among_other_bytes(data).into(), true),
            },
        };
        Decoded { bytes, damaged }
    }
}

/// RFC 2045, section 6.8: characters outside the alphabet are ignored.
fn base64_among_other_bytes(data: &[u8]) -> Vec<u8> {
    let alphabet = data.iter().filter(|b| b.is_ascii_alphanumeric() || b"+/=".contains(b));
    base64_decode_stream(alphabet, data.len(), u8::MAX).unwrap_or_default()
}

/// RFC 2045, section 6.7: an `=` that starts no escape stands for itself.
fn quoted_printable(mut data: &[u8]) -> Vec<u8> {
    let mut decoded = Vec::with_capacity(data.len());
    while let Some(at) = memchr(b'=', data) {
        decoded.extend_from_slice(&data[..at]);
        data = &data[at + 1..];
        if let [high, low, rest @ ..] = data
            && let Some(byte) = quoted_printable_decode_char(*high, *low)
        {
            decoded.push(byte);
            data = rest;
            continue;
        }
        let blanks = data.iter().take_while(|b| matches!(b, b' ' | b'\t' | b'\r')).count();
        match &data[blanks..] {
            [b'\n', rest @ ..] | rest @ [] => data = rest,
            _ => decoded.push(b'='),
        }
    }
    decoded.extend_from_slice(data);
    decoded
}
