//! A web address as the URL CNN reads it.

pub const LENGTH: usize = 72;
/// Padding, the printable ASCII characters, and one for all others.
pub const ALPHABET: usize = 96;

/// Digits are all alike, and so are both cases of a letter.
pub fn characters(url: &str) -> [u8; LENGTH] {
    let mut codes = [0; LENGTH];
    for (code, byte) in codes.iter_mut().zip(url.bytes()) {
        *code = match byte.to_ascii_lowercase() {
            b'0'..=b'9' => b'0' - b' ',
            printable @ b'!'..=b'~' => printable - b' ',
            _ => ALPHABET as u8 - 1,
        };
    }
    codes
}
