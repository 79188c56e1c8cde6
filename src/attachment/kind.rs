//! What a file is, by its name and by its first bytes.

use crate::message::Attachment;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Runs, or mounts as a disk, when it is opened.
    Program,
    Page,
    Archive,
    Office,
    Pdf,
    Image,
    Calendar,
    Other,
}

impl Kind {
    /// What a mail client will open it as.
    pub fn by_name(file: &Attachment) -> Self {
        match (Self::of_extension(&file.extension()), &*file.media_type) {
            (Self::Other, "text/html") => Self::Page,
            (Self::Other, "text/calendar") => Self::Calendar,
            (Self::Other, "application/pdf") => Self::Pdf,
            (Self::Other, "image/png" | "image/jpeg" | "image/gif") => Self::Image,
            (kind, _) => kind,
        }
    }

    /// `.com` is left out: reports and messages are often named after a domain.
    #[rustfmt::skip]
    pub fn of_extension(extension: &str) -> Self {
        match extension {
            "exe" | "scr" | "pif" | "cpl" | "msi" | "msix" | "bat" | "cmd" | "js" | "jse" | "vbs"
            | "vbe" | "wsf" | "hta" | "ps1" | "jar" | "lnk" | "reg" | "chm" | "xll" | "apk" | "iso"
            | "img" | "vhd" | "vhdx" => Self::Program,
            "htm" | "html" | "shtml" | "xhtml" | "svg" => Self::Page,
            "zip" | "rar" | "7z" | "ace" | "arj" | "cab" | "gz" | "tgz" | "tar" => Self::Archive,
            "doc" | "docx" | "docm" | "dotm" | "xls" | "xlsx" | "xlsm" | "xlsb" | "xlam" | "ppt"
            | "pptx" | "pptm" | "rtf" => Self::Office,
            "pdf" => Self::Pdf,
            "png" | "jpg" | "jpeg" | "gif" => Self::Image,
            "ics" => Self::Calendar,
            _ => Self::Other,
        }
    }

    pub fn by_content(start: &[u8]) -> Self {
        const SHORTCUT: &[u8] = b"L\0\0\0\x01\x14\x02\0";
        const COMPOUND_FILE: &[u8] = b"\xD0\xCF\x11\xE0";
        // Text can begin with "MZ" too, but has no zero bytes.
        let is_program = infer::app::is_exe(start) && start.contains(&0);
        match infer::get(start).map(|found| (found.matcher_type(), found.extension())) {
            _ if is_program || infer::app::is_elf(start) || start.starts_with(SHORTCUT) => {
                Self::Program
            }
            _ if start.starts_with(COMPOUND_FILE) => Self::Office,
            Some((_, "html")) => Self::Page,
            Some((infer::MatcherType::App, _)) | None => Self::Other,
            Some((_, extension)) => Self::of_extension(extension),
        }
    }

    /// Whether a reader takes it to be safe to open.
    pub fn looks_harmless(self) -> bool {
        matches!(self, Self::Office | Self::Pdf | Self::Image)
    }
}
