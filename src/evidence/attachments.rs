//! Signals from attachments.

use super::{Signal, Signals};
use crate::message::Attachment;

pub(super) fn note(attachments: &[Attachment], signals: &mut Signals) {
    for file in attachments {
        if let Some(kind) = kind(file) {
            signals.flag_for(kind, true, &file.name);
        }
    }
}

#[rustfmt::skip]
fn kind(file: &Attachment) -> Option<Signal> {
    Some(match &*file.extension() {
        "exe" | "scr" | "com" | "pif" | "bat" | "cmd" | "msi" | "js" | "jse" | "vbs" | "vbe" | "wsf"
        | "hta" | "jar" | "lnk" | "ps1" | "iso" | "img" | "vhd" | "cpl" => Signal::AttachmentProgram,
        "htm" | "html" | "shtml" | "xhtml" | "svg" | "mht" => Signal::AttachmentPage,
        "zip" | "rar" | "7z" | "ace" | "arj" | "cab" => Signal::AttachmentArchive,
        "pdf" | "doc" | "docx" | "docm" | "xls" | "xlsx" | "xlsm" | "rtf" => Signal::AttachmentDocument,
        _ if file.media_type == "text/html" => Signal::AttachmentPage,
        _ => return None,
    })
}
