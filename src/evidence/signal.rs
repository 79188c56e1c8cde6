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
    /// The sender's domain is one that a hosting service hands out.
    FromFreeHost,
    /// The part of the sender's address before the @ looks machine-made.
    FromRandomMailbox,
    /// The sender's domain looks machine-made.
    FromRandomDomain,
    /// The sender's name is dressed up with symbols or codes.
    FromNameDecorated,
    /// Nothing in the sender's name is in the address.
    FromNameUnrelated,
    /// The sender's name is not in its domain, which is no free mailbox's.
    FromNameOffDomain,
    /// The sender's domain has one of the newer endings.
    FromNewTld,
    /// The sender calls itself support, billing or the like, on a domain unrelated to its name.
    FromRoleUnrelated,
    /// The sender's domain has a cheap and much-abused ending.
    FromRiskyTld,
    /// The sender's name shows an address at another domain.
    FromNameHasAddress,
    /// A free mailbox calls itself support, billing or the like.
    FromRoleOnFreeMail,
    /// The sender goes by a brand's name, and the address is not that brand's.
    BrandAsName,
    /// The sender's name includes a brand's, and the address is not that brand's.
    BrandInName,
    /// The subject names a brand that the message is not from.
    BrandInSubject,
    /// The sender's domain is made to look like a brand's.
    BrandLookAlike,
    /// From is a brand's own domain, and a link or reply goes to a stranger.
    BrandLeadsElsewhere,
    /// From is a well-known domain, and it has links, none of which goes to a stranger.
    KnownSenderStaysHome,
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
    /// The subject or the sender's name holds the recipient's domain.
    NamesRecipientDomain,
    /// The subject holds a mail address.
    SubjectHasAddress,
    /// The subject or name has a capital I for an l, or an O for a zero.
    SubjectMisspelt,
    /// The subject holds a machine-made code.
    SubjectRandom,
    /// The subject is decorated with symbols or exclamation marks.
    SubjectSymbols,
    /// The MIME structure or an encoding is broken.
    MimeMalformed,
    /// Words are spelt with letters that only look Latin.
    DisguisedLetters,
    /// Words are split by characters that cannot be seen.
    InvisibleCharacters,
    /// The plain-text part, which most readers never see, says something else than the HTML.
    PlainPartDiffers,
    /// The text quotes the recipient's address.
    TextHasRecipient,
    /// The text gives a free mailbox other than the sender's.
    TextFreeMail,
    /// The text speaks of a charge and gives a number to call about it.
    CallBack,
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
    /// A link goes through a public shortener.
    LinkShortener,
    /// A link goes where anyone can publish a page, form or file.
    LinkFreeHost,
    /// A link's host looks machine-made.
    LinkRandomHost,
    /// A stranger's host in a link is written in punycode.
    LinkPunycode,
    /// A link's host is made to look like a brand's.
    LinkLookAlike,
    /// A link uses someone else's site to redirect to a stranger's.
    LinkRedirect,
    /// A link hands the recipient's address to a stranger's site.
    LinkHasRecipient,
    /// The first link is a picture that leads to a stranger's site.
    LinkIsPicture,
    /// The first links go to a stranger's site and none to the sender's.
    LinksElsewhere,
    /// The number of differently worded links to one site, as in a real firm's mail.
    LinksVaried,
    /// The first link's domain has one of the newer endings.
    LinkNewTld,
    /// The first three links all go to the same address.
    LinksAllAlike,
    /// An attachment is a web page.
    AttachmentPage,
    /// An attachment is an archive.
    AttachmentArchive,
    /// An attachment is a PDF or office document.
    AttachmentDocument,
    /// The text names an often-forged brand that the message is not from.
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

    /// More of a signal can only raise the score, so that a sender gains nothing by adding it.
    /// These lower it. One costs a forger the whole point of the message, and the other is slight.
    pub fn is_credit(self) -> bool {
        matches!(self, Self::KnownSenderStaysHome | Self::LinksVaried)
    }

    /// Whether it marks a way to harm the reader. No proof of the sender makes up for one, and it
    /// is always named among the reasons.
    pub fn is_payload(self) -> bool {
        use Signal::*;
        matches!(
            self,
            LinkIpAddress
                | LinkUserPart
                | LinkShortener
                | LinkFreeHost
                | LinkRiskyTld
                | LinkLookAlike
                | LinkTextMismatch
                | LinkRedirect
                | BrandLookAlike
                | BrandLeadsElsewhere
                | AttachmentPage
                | CallBack
        )
    }

    /// Whether it is an accident in training mail whose headers were made up.
    pub fn needs_real_headers(self) -> bool {
        use Signal::*;
        matches!(
            self,
            ReplyToElsewhere
                | ReplyToFreeMail
                | EnvelopeElsewhere
                | ToUndisclosed
                | TextHasRecipient
        )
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
