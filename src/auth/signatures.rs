//! Guards around mail-auth 0.13, which accepts signatures that prove nothing and has no limits.

use mail_auth::{AuthenticatedMessage, common::crypto::Algorithm, dkim::Canonicalization};

use super::Check;
use crate::message::{Fields, Host};

const HEADER_BYTES: usize = 256 << 10;
const SIGNATURES: usize = 5;
/// Verifying takes the product of these and the message's fields.
const SIGNED_NAMES: usize = 100;
const ARC_SETS: usize = 10;

/// Signatures with `l=` are left out by mail-auth's strict parsing.
pub fn parse<'a>(raw: &'a [u8], author: Option<&Host>) -> AuthenticatedMessage<'a> {
    let header_bytes = raw.len() - Fields::new(raw).into_body().len();
    let mut message = (header_bytes <= HEADER_BYTES)
        .then(|| AuthenticatedMessage::parse(raw))
        .flatten()
        .unwrap_or_default();
    mend_relaxed_hashes(&mut message, raw);
    // Its own reading of a malformed From can name another domain than the reader sees.
    message.from = author.map(|host| format!("author@{host}")).into_iter().collect();
    let is_sound = |header: &mail_auth::common::headers::Header<mail_auth::arc::Signature>| {
        is_sound(header.header.a, &header.header.h)
    };
    if message.as_headers.len() > ARC_SETS || !message.ams_headers.iter().all(is_sound) {
        message.as_headers.clear();
    }
    message
}

/// RFC 6376, section 3.4.4, ignores white space on the body's last lines. mail-auth hashes them.
fn mend_relaxed_hashes(message: &mut AuthenticatedMessage, raw: &[u8]) {
    let text_end = raw.trim_ascii_end().len();
    let line_end =
        memchr::memchr(b'\n', &raw[text_end..]).map_or(raw.len(), |at| text_end + at + 1);
    let (kept, blank) = raw.split_at(line_end.max(message.body_offset as usize));
    if blank.iter().any(|byte| b" \t".contains(byte))
        && !message.body_hashes.is_empty()
        && let Some(trimmed) = AuthenticatedMessage::parse(kept)
    {
        let hashes = message.body_hashes.iter_mut().zip(trimmed.body_hashes);
        hashes
            .filter(|(hash, _)| hash.0 == Canonicalization::Relaxed)
            .for_each(|(hash, mended)| *hash = mended);
    }
}

/// One message for each signature worth checking, the author's first, and results for the others.
pub fn separate<'a>(
    message: &mut AuthenticatedMessage<'a>,
    author: Option<&Host>,
) -> (Vec<AuthenticatedMessage<'a>>, Vec<Check>) {
    let all = std::mem::take(&mut message.dkim_headers);
    let (mut sound, unsound): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|header| is_sound(header.header.a, &header.header.h));
    sound.sort_by_cached_key(|header| {
        !Host::parse(&header.header.d)
            .zip(author)
            .is_some_and(|(signer, author)| signer.same_site(author))
    });
    let alone = sound.into_iter().take(SIGNATURES).map(|mut header| {
        // Third-party authorisation and failure reports would each cost another look-up.
        (header.header.atps, header.header.r) = (None, false);
        AuthenticatedMessage { dkim_headers: vec![header], errors: Vec::new(), ..message.clone() }
    });
    let refused = unsound.iter().map(|header| Check::new("dkim", "policy", &header.header.d));
    let unreadable = message.has_dkim_errors.then(|| Check::new("dkim", "neutral", ""));
    (alone.collect(), refused.take(SIGNATURES).chain(unreadable).collect())
}

/// RFC 8301 withdrew SHA-1, and a signature that leaves From out still passes after From is changed.
fn is_sound(algorithm: Algorithm, names: &[String]) -> bool {
    algorithm != Algorithm::RsaSha1
        && names.len() <= SIGNED_NAMES
        && names.iter().any(|name| name.eq_ignore_ascii_case("from"))
}
