//! Reads where a redirector or click tracker leads from its address alone. Nothing is fetched.

use data_encoding::BASE64URL_NOPAD;
use memchr::memmem;
use percent_encoding::percent_decode_str;

use super::Link;

/// The address that `link` carries inside itself, if any.
pub(super) fn target(link: &Link) -> Option<String> {
    let (host, path) = (link.host.name(), link.path());
    if let Some(site) = host.strip_suffix(".translate.goog") {
        return Some(format!("https://{}{path}", site.replace('-', ".").replace("..", "-")));
    }
    if let Some(page) = path.strip_prefix("/amp/").filter(|_| link.host.label() == "google") {
        return Some(format!("https://{}", page.trim_start_matches("s/")));
    }
    if let Some(wrapped) =
        path.strip_prefix("/v2/url?u=").filter(|_| host.starts_with("urldefense."))
    {
        return Some(unescaped(&wrapped.replace('-', "%").replace('_', "/")));
    }
    let find = |mark: &'static str| memmem::find_iter(path.as_bytes(), mark).map(|at| &path[at..]);
    // The second is "http" in base64.
    find("http")
        .find(|rest| starts_with_scheme(rest))
        .map(unescaped)
        .or_else(|| find("aHR0c").next().and_then(from_base64))
}

fn starts_with_scheme(text: &str) -> bool {
    let rest = text.strip_prefix("https").or(text.strip_prefix("http")).unwrap_or_default();
    [":", "%3A", "%3a", "%253"].iter().any(|colon| rest.starts_with(colon))
}

fn unescaped(text: &str) -> String {
    let value = text.split('&').next().unwrap_or_default();
    let mut url = percent_decode_str(value.split("__;").next().unwrap_or_default())
        .decode_utf8_lossy()
        .into_owned();
    if !url.contains(':') {
        url = percent_decode_str(&url).decode_utf8_lossy().into_owned();
    }
    url
}

fn from_base64(text: &str) -> Option<String> {
    let digits = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)).next()?;
    let whole = &digits[..digits.len() / 4 * 4];
    let bytes = BASE64URL_NOPAD
        .decode(digits.as_bytes())
        .or_else(|_| BASE64URL_NOPAD.decode(whole.as_bytes()))
        .ok()?;
    Some(bytes.into_iter().take_while(u8::is_ascii_graphic).map(char::from).collect())
}
