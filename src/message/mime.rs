//! Walks the MIME tree. mail-parser reads the fields, encodings and charsets; the walk is ours,
//! because its own has no bound on parts or depth and decodes attachments that nobody opens.

use std::borrow::Cow;

use bytes::Bytes;
use mail_parser::{ContentType, HeaderValue, decoders::charsets::map::charset_decoder};
use memchr::{memchr, memmem};

use super::{Field, Fields, Headers, Message, encoding::Encoding};
use crate::limit::Limit;

const PARTS: usize = 1000;
const DEPTH: usize = 30;
/// Encoded bytes of text, HTML and encoded messages, over all parts.
const TEXT_BYTES: usize = 8 << 20;

#[derive(Debug)]
pub struct Attachment {
    pub name: String,
    /// The declared type in lower case, such as `application/pdf`.
    pub media_type: String,
    charset: String,
    encoding: Encoding,
    encoded: Bytes,
}

impl Attachment {
    pub fn bytes(&self) -> Cow<'_, [u8]> {
        self.encoding.decode(&self.encoded).bytes
    }

    /// In lower case, and without the dots and spaces that Windows drops from a name's end.
    pub fn extension(&self) -> String {
        let name = self.name.trim_end_matches(['.', ' ']);
        name.rsplit_once('.').map_or("", |(_, extension)| extension).to_lowercase()
    }

    fn text<'a>(&self, bytes: &'a [u8]) -> Cow<'a, str> {
        match charset_decoder(self.charset.as_bytes()) {
            Some(decode) => decode(bytes).into(),
            None => std::str::from_utf8(bytes)
                .map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from),
        }
    }
}

/// A message or one of its parts.
struct Entity {
    file: Attachment,
    boundary: String,
    attached: bool,
}

struct Walker {
    message: Message,
    parts_left: usize,
    text_left: usize,
}

pub(super) fn read(raw: &Bytes) -> Message {
    let mut walker =
        Walker { message: Message::default(), parts_left: PARTS, text_left: TEXT_BYTES };
    let mut headers = Headers::default();
    let root = walker.entity(raw, "text/plain", Some(&mut headers));
    walker.walk(root, 0);
    Message { headers, ..walker.message }
}

impl Walker {
    fn entity(
        &mut self,
        raw: &Bytes,
        default_type: &str,
        mut headers: Option<&mut Headers>,
    ) -> Entity {
        let (mut content_type, mut disposition, mut encoding) = (None, None, None);
        let mut fields = Fields::new(raw);
        for field in fields.by_ref() {
            if field.is("Content-Type") {
                content_type.get_or_insert(field);
            } else if field.is("Content-Disposition") {
                disposition.get_or_insert(field);
            } else if field.is("Content-Transfer-Encoding") {
                encoding.get_or_insert(field);
            } else if !headers.as_mut().is_some_and(|headers| headers.note(field)) {
                continue;
            }
            if field.is_oversized() {
                self.message.body.exceed(Limit::HeaderBytes);
            }
        }
        let (content_type, disposition) = (parameters(content_type), parameters(disposition));
        let media_type = content_type.as_ref().and_then(|declared| {
            Some(format!("{}/{}", declared.ctype(), declared.subtype()?).to_ascii_lowercase())
        });
        let name = parameter(&disposition, "filename").or(parameter(&content_type, "name"));
        Entity {
            boundary: parameter(&content_type, "boundary").unwrap_or_default(),
            attached: disposition.is_some_and(|disposition| disposition.is_attachment()),
            file: Attachment {
                name: name.unwrap_or_default(),
                media_type: media_type.unwrap_or_else(|| default_type.to_owned()),
                charset: parameter(&content_type, "charset").unwrap_or_default(),
                encoding: encoding.map_or(Encoding::None, |field| Encoding::named(&field.text())),
                encoded: raw.slice_ref(fields.into_body()),
            },
        }
    }

    fn walk(&mut self, entity: Entity, depth: usize) {
        let file = &entity.file;
        let is_multipart = file.media_type.starts_with("multipart/");
        let is_message = matches!(&*file.media_type, "message/rfc822" | "message/global")
            || (depth > 0 && file.extension() == "eml");
        let is_text = matches!(&*file.media_type, "text/plain" | "text/html" | "text/enriched")
            || file.media_type.starts_with("message/");
        if (is_multipart || is_message) && depth >= DEPTH {
            self.message.body.exceed(Limit::MimeDepth);
            self.show(file);
        } else if is_multipart {
            self.walk_multipart(&entity, depth);
        } else if is_message {
            self.walk_message(file, depth);
        } else if is_text && !entity.attached {
            self.show(file);
        } else {
            // Most clients show an attached text file below the body.
            if file.media_type == "text/plain" {
                self.show(file);
            }
            self.message.attachments.push(entity.file);
        }
    }

    fn walk_message(&mut self, file: &Attachment, depth: usize) {
        let raw = match file.encoding {
            Encoding::None => file.encoded.clone(),
            _ => self.decode(file).into_owned().into(),
        };
        let mut headers = Headers::default();
        let inner = self.entity(&raw, "text/plain", Some(&mut headers));
        self.message.body.add_plain(&headers.subject);
        self.walk(inner, depth + 1);
    }

    fn walk_multipart(&mut self, entity: &Entity, depth: usize) {
        let file = &entity.file;
        let mut bodies = split(&file.encoded, entity.boundary.as_bytes(), self.parts_left);
        if bodies.is_empty() {
            self.message.malformed = true;
            bodies = split(&file.encoded, guess_boundary(&file.encoded), self.parts_left);
        }
        if bodies.is_empty() {
            return self.show(file);
        }
        let excess = bodies.split_off(bodies.len().min(self.parts_left));
        self.parts_left -= bodies.len();
        let default_type = match &*file.media_type {
            "multipart/digest" => "message/rfc822",
            _ => "text/plain",
        };
        let mut parts: Vec<Entity> = bodies
            .into_iter()
            .map(|body| self.entity(&file.encoded.slice_ref(body), default_type, None))
            .collect();
        let is_plain = |part: &mut Entity| part.file.media_type == "text/plain" && !part.attached;
        let alternatives: Vec<Entity> = match &*file.media_type {
            "multipart/alternative" => parts.extract_if(.., is_plain).collect(),
            _ => Vec::new(),
        };
        let (text_before, images_before) = (self.message.body.text.len(), self.message.body.images);
        parts.into_iter().for_each(|part| self.walk(part, depth + 1));
        let body = &self.message.body;
        let blank = body.images == images_before && body.text[text_before..].trim().is_empty();
        for plain in alternatives.iter().rev().map(|part| &part.file) {
            if blank {
                self.show(plain);
            } else {
                let bytes = self.decode(plain);
                self.message.unshown.add_plain(&plain.text(&bytes));
            }
        }
        for rest in excess {
            self.message.body.exceed(Limit::MimeParts);
            let rest = self.within_budget(rest);
            self.message.body.add_plain(&String::from_utf8_lossy(rest));
        }
    }

    fn show(&mut self, file: &Attachment) {
        let bytes = self.decode(file);
        let text = file.text(&bytes);
        let is_html = file.media_type == "text/html";
        // Clients differ over HTML that is sent as plain text, so it is read both ways.
        if is_html || looks_like_html(&text) {
            self.message.body.add_html(&text);
        }
        if !is_html {
            self.message.body.add_plain(&text);
        }
    }

    fn decode<'a>(&mut self, file: &'a Attachment) -> Cow<'a, [u8]> {
        let decoded = file.encoding.decode(self.within_budget(&file.encoded));
        self.message.malformed |= decoded.damaged;
        decoded.bytes
    }

    /// One part may take only half of what is left, so that padding cannot starve the next.
    fn within_budget<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        let allowed = bytes.len().min(self.text_left / 2);
        if allowed < bytes.len() {
            self.message.body.exceed(Limit::TextBytes);
        }
        self.text_left -= allowed;
        &bytes[..allowed]
    }
}

fn parameters(field: Option<Field<'_>>) -> Option<ContentType<'_>> {
    field
        .map(|field| field.parse(|s| s.parse_content_type()))
        .and_then(HeaderValue::into_content_type)
}

fn parameter(parameters: &Option<ContentType>, name: &str) -> Option<String> {
    Some(parameters.as_ref()?.attribute(name)?.to_owned())
}

/// The parts between boundary lines. After `most` of them, one more holds all the rest.
fn split<'a>(body: &'a [u8], boundary: &[u8], most: usize) -> Vec<&'a [u8]> {
    let mut parts = Vec::new();
    if boundary.is_empty() {
        return parts;
    }
    let delimiter = [b"--", boundary].concat();
    let mut start = None;
    for at in memmem::find_iter(body, &delimiter).filter(|&at| at == 0 || body[at - 1] == b'\n') {
        let after = &body[at + delimiter.len()..];
        let line = &after[..memchr(b'\n', after).map_or(after.len(), |end| end + 1)];
        let closes = line.starts_with(b"--");
        if !closes && !line.trim_ascii().is_empty() {
            continue;
        }
        if let Some(start) = start.take() {
            let part: &[u8] = &body[start..at];
            parts.push(part.strip_suffix(b"\r\n").or(part.strip_suffix(b"\n")).unwrap_or(part));
        }
        if closes && !parts.is_empty() {
            break;
        }
        start = Some(at + delimiter.len() + line.len());
        if parts.len() == most {
            break;
        }
    }
    parts.extend(start.map(|start| &body[start..]));
    parts
}

/// The boundary that the body really uses: the line above its first part's `Content-` field.
fn guess_boundary(body: &[u8]) -> &[u8] {
    let above = memmem::find(body, b"\nContent-").map_or(&[][..], |end| &body[..end]);
    let line = above.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    line.trim_ascii_end().strip_prefix(b"--").unwrap_or_default()
}

fn looks_like_html(text: &str) -> bool {
    let start = text.trim_start().as_bytes();
    ["<!doctype html", "<html", "<head", "<body", "<div", "<table", "<p>", "<a href", "<center"]
        .iter()
        .any(|tag| start.get(..tag.len()).is_some_and(|s| s.eq_ignore_ascii_case(tag.as_bytes())))
}
