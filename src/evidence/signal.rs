//! The named signals. A signal's name is also its reason's, and its comment is the manual's entry.

use strum::{EnumCount, EnumIter, EnumMessage, EnumString, IntoEnumIterator, IntoStaticStr};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, EnumCount, EnumIter, EnumMessage, EnumString, IntoStaticStr,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Signal {
    /// From holds no single valid address.
    FromMalformed,
    /// The sender uses a mailbox that anyone can open.
    FromFreeMail,
    /// The sender's domain has a cheap and much-abused ending.
    FromRiskyTld,
    /// The sender's name shows an address at another domain.
    FromNameHasAddress,
    /// A free mailbox calls itself support, billing or the like.
    FromRoleOnFreeMail,
    /// Replies go to another domain than the sender's.
    ReplyToElsewhere,
    /// Replies go to a free mailbox that is not the sender's address.
    ReplyToFreeMail,
    /// The envelope sender is at another domain than From.
    EnvelopeElsewhere,
    /// To names no recipient.
    ToUndisclosed,
    /// The subject is mostly in capitals.
    SubjectShouts,
    /// The subject holds a mail address.
    SubjectHasAddress,
    /// The subject is decorated with symbols or exclamation marks.
    SubjectSymbols,
    /// The MIME structure or an encoding is broken.
    MimeMalformed,
    /// There is next to no text to read.
    LittleText,
    /// Styling hides more text than a preview line needs.
    HiddenText,
    /// The HTML holds a script.
    HtmlScript,
    /// The HTML holds a form.
    HtmlForm,
    /// The number of links.
    LinkCount,
    /// A link's host has many dots.
    LinkHostDots,
    /// A link goes to a bare IP address.
    LinkIpAddress,
    /// A link's text names one site and the link goes to another.
    LinkTextMismatch,
    /// A link has a user name where a reader expects the host.
    LinkUserPart,
    /// A link names an unusual port.
    LinkPort,
    /// A link's domain has a cheap and much-abused ending.
    LinkRiskyTld,
    /// An attachment is a program, script, shortcut or disk image.
    AttachmentProgram,
    /// An attachment is a web page.
    AttachmentPage,
    /// An attachment is an archive.
    AttachmentArchive,
    /// An attachment is a PDF or office document.
    AttachmentDocument,
    /// The text names an often-forged brand.
    WordsBrand,
    /// The text speaks of an account or subscription.
    WordsAccount,
    /// The text speaks of a bank or card.
    WordsBank,
    /// The text speaks of passwords or signing in.
    WordsCredentials,
    /// The text asks the reader to confirm or update details.
    WordsVerify,
    /// The text warns of suspension, loss or penalty.
    WordsThreat,
    /// The text presses for haste.
    WordsUrgency,
    /// The text speaks of an invoice, payment or refund.
    WordsPayment,
    /// The text speaks of a parcel.
    WordsParcel,
    /// The text promises a prize or reward.
    WordsPrize,
    /// The text offers an inheritance, donation, loan or deal.
    WordsFortune,
    /// The text speaks of cryptocurrency.
    WordsCrypto,
    /// The text claims to hold compromising material.
    WordsExtortion,
    /// The text offers dating or sex.
    WordsAdult,
    /// The text offers pills or cures.
    WordsHealth,
    /// The text speaks of the reader's mailbox or storage.
    WordsMailbox,
    /// The text points to a shared document or voicemail.
    WordsDocument,
    /// The text asks the reader to telephone.
    WordsCall,
    /// The text asks for money to be moved.
    WordsTransfer,
    /// The text asks for secrecy or a quiet favour.
    WordsSecrecy,
    /// The text greets a reader whose name it does not know.
    WordsStranger,
    /// The text tells the reader to click.
    WordsClick,
    /// The text tells the reader to scan a code.
    WordsScan,
    /// The text is a cold sales pitch.
    WordsPitch,
}

impl Signal {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether more of it can only ever raise the score. The rest may work either way.
    pub fn only_accuses(self) -> bool {
        !matches!(self, Self::LinkCount)
    }

    /// Whether it is an accident in training mail whose headers were made up.
    pub fn needs_real_headers(self) -> bool {
        use Signal::*;
        matches!(self, ReplyToElsewhere | ReplyToFreeMail | EnvelopeElsewhere | ToUndisclosed)
    }
}

/// Each signal's strength: 0 if absent, and otherwise 1 or a count.
#[derive(Clone, Debug, PartialEq)]
pub struct Signals {
    values: [f32; Signal::COUNT],
    details: Vec<(Signal, String)>,
}

impl Default for Signals {
    fn default() -> Self {
        Self { values: [0.0; Signal::COUNT], details: Vec::new() }
    }
}

impl Signals {
    pub fn values(&self) -> &[f32; Signal::COUNT] {
        &self.values
    }

    pub fn get(&self, signal: Signal) -> f32 {
        self.values[signal as usize]
    }

    pub fn has(&self, signal: Signal) -> bool {
        self.get(signal) > 0.0
    }

    pub fn present(&self) -> impl Iterator<Item = Signal> {
        Signal::iter().filter(|&signal| self.has(signal))
    }

    /// What in the message set the signal off, such as a host.
    pub fn detail(&self, signal: Signal) -> Option<&str> {
        self.details.iter().find(|(known, _)| *known == signal).map(|(_, detail)| detail.as_str())
    }

    pub fn set(&mut self, signal: Signal, value: f32) {
        self.values[signal as usize] = value;
    }

    pub(super) fn count(&mut self, signal: Signal) {
        self.values[signal as usize] += 1.0;
    }

    pub(super) fn flag(&mut self, signal: Signal, present: bool) {
        if present {
            self.set(signal, 1.0);
        }
    }

    /// Keeps the first detail that it is given.
    pub(super) fn flag_for(
        &mut self,
        signal: Signal,
        present: bool,
        detail: &(impl ToString + ?Sized),
    ) {
        if present && !self.has(signal) {
            self.set(signal, 1.0);
            self.details.push((signal, detail.to_string()));
        }
    }
}
