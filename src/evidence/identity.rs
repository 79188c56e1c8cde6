//! Whom a message claims to be from, whom it is from, and whether its links agree.

use super::{
    Signal::*,
    Signals,
    brands::{BrandId, Brands, Claim},
    headers::is_mail_system,
    hosts::{CLICK_TRACKERS, FREE_HOSTING, FREE_MAIL, WELL_KNOWN},
    words::Word,
};
use crate::{
    auth::Proof,
    message::{Host, Mailbox, Message},
};

const HOSTS_COMPARED: usize = 12;
const BRANDS_COMPARED: usize = 6;

/// The sender, as far as it can be believed.
pub struct Identity<'a> {
    pub brands: &'a Brands,
    pub host: Option<&'a Host>,
    pub proof: Proof,
    /// The brands whose own domain is in From, unless checks showed that it is forged.
    pub owners: &'a [BrandId],
}

impl<'a> Identity<'a> {
    pub fn of(message: &'a Message, proof: Proof, brands: &'a Brands) -> Self {
        let host = message.headers.from.host.as_ref();
        let owners =
            host.filter(|_| proof != Proof::Disproven).map_or(&[][..], |host| brands.senders(host));
        Self { brands, host, proof, owners }
    }

    /// Whether the host is the sender's own.
    pub fn is_home(&self, host: &Host) -> bool {
        self.host.is_some_and(|own| own.same_site(host) && !FREE_MAIL.names(own))
            || (!self.owners.is_empty()
                && self.brands.owners(host).iter().any(|owner| self.owners.contains(owner)))
    }

    /// Whether the host is the sender's, or one that is known.
    pub fn is_familiar(&self, host: &Host) -> bool {
        self.is_home(host) || self.brands.knows(host)
    }

    /// Needs the header and link signals to be there already.
    pub(super) fn note(
        &self,
        message: &Message,
        subject: &[Word],
        opening: &[Word],
        signals: &mut Signals,
    ) {
        let brands = self.brands;
        let from = &message.headers.from;
        let claim = brands.claimed_by(from).filter(|_| !is_mail_system(from));
        let mut named: Vec<BrandId> = claim.map(Claim::brand).into_iter().collect();
        named.extend(brands.mentioned(opening));
        named.dedup();
        named.truncate(BRANDS_COMPARED);
        let is_foreign = |brand: &BrandId| {
            !self.owners.contains(brand)
                && !self.host.is_some_and(|host| {
                    self.proof != Proof::Disproven && brands.may_be_abroad(*brand, host)
                })
        };
        signals.flag(WordsBrand, self.owners.is_empty() && named.iter().any(is_foreign));

        if self.owners.is_empty() {
            let sent_from = |brand| {
                format!(
                    "{} from {}",
                    brands.title(brand),
                    self.host.map_or("no domain", Host::name)
                )
            };
            // A brand's own notices may come from the domain that it lends its customers.
            let is_lent = |brand| {
                self.host.is_some_and(|host| {
                    brands.lists(brand, host)
                        && !FREE_MAIL.names(host)
                        && (host.subdomain().is_empty() || FREE_HOSTING.names(host))
                })
            };
            match claim {
                Some(Claim::Whole(brand)) if is_foreign(&brand) && !is_lent(brand) => {
                    signals.flag_for(BrandAsName, true, &sent_from(brand))
                }
                Some(Claim::Whole(brand) | Claim::Part(brand)) if is_foreign(&brand) => {
                    signals.flag_for(BrandInName, true, &sent_from(brand))
                }
                _ => {}
            }
            if let Some(brand) = brands.mentioned(subject).find(is_foreign) {
                signals.flag_for(BrandInSubject, true, &sent_from(brand));
            }
            self.note_imitation(self.host, &named, BrandLookAlike, signals);
        } else if let Some(Claim::Whole(brand)) = claim.filter(|_| self.proof != Proof::Proven) {
            signals.flag_for(BrandInName, is_foreign(&brand), brands.title(brand));
        }
        if !self.owners.is_empty()
            || (self.proof != Proof::Disproven
                && self.host.is_some_and(|host| WELL_KNOWN.covers(host)))
        {
            self.note_ways_out(message, signals);
        }
        let mut hosts: Vec<&Host> = message.body.link_hosts().collect();
        hosts.dedup();
        let strange = hosts.into_iter().filter(|host| !self.is_familiar(host)).take(HOSTS_COMPARED);
        self.note_imitation(strange, &named, LinkLookAlike, signals);
    }

    fn note_imitation<'h>(
        &self,
        hosts: impl IntoIterator<Item = &'h Host>,
        named: &[BrandId],
        signal: super::Signal,
        signals: &mut Signals,
    ) {
        if let Some((host, brand)) =
            hosts.into_iter().find_map(|host| Some((host, self.brands.imitated_by(host, named)?)))
        {
            signals.flag_for(
                signal,
                true,
                &format_args!("{host} imitates {}", self.brands.title(brand)),
            );
        }
    }

    /// Anyone can type a known address, but a forger who sends the reader nowhere gains nothing.
    fn note_ways_out(&self, message: &Message, signals: &mut Signals) {
        let hosts = || message.body.link_hosts();
        let mailboxes =
            message.body.mail_links.iter().filter_map(|address| Mailbox::new("", address).host);
        let mut replies =
            mailboxes.chain(message.headers.reply_to.iter().filter_map(|reply| reply.host.clone()));
        let is_strange_mailbox = |host: &Host| FREE_MAIL.names(host) || !self.is_familiar(host);
        let stranger = hosts()
            .find(|host| !self.is_familiar(host))
            .cloned()
            .or_else(|| replies.find(is_strange_mailbox));
        if let Some(host) = stranger {
            return signals.flag_for(BrandLeadsElsewhere, !self.owners.is_empty(), &host);
        }
        let has_other_way_out = [FromMalformed, AttachmentPage, AttachmentArchive, TextFreeMail]
            .iter()
            .any(|&signal| signals.has(signal));
        let is_tracked = hosts().any(|host| CLICK_TRACKERS.covers(host));
        // A mailing service's link can lead anywhere, so it must have one of the sender's beside it.
        let has_own_link = hosts().any(|host| !is_tracked || self.is_home(host));
        signals.flag(KnownSenderStaysHome, has_own_link && !has_other_way_out);
    }
}
