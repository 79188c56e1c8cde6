//! The brands that phishers forge: tables/brands.toml, and any that the admin adds.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{
    hosts::{CLICK_TRACKERS, FREE_HOSTING, FREE_MAIL, SHORTENERS, WELL_KNOWN},
    look_alike::{self, skeleton},
    phrases::Phrases,
    topics,
    words::{self, Word},
};
use crate::message::{Host, Mailbox};

/// Shorter names turn up inside unrelated ones.
const DISTINCTIVE: usize = 5;
/// Country endings that are sold worldwide, so that `brand.co` says nothing about a country.
const OPEN_COUNTRIES: &str = "ai cc cf cm co ga gq io me ml om pw su tk to tv us ws";

/// As in "Your PayPal Team". None of them is anyone's given name.
const ARTICLES: &str =
    "the your my l votre ihr ihre dein deine das der die equipe equipo il het uw jouw";
const PEOPLES_NAMES: [&str; 7] =
    ["ally", "chase", "elster", "huntington", "norton", "schwab", "wise"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Brand {
    #[serde(default)]
    pub sector: String,
    #[serde(default)]
    pub names: Vec<String>,
    /// Names that are ordinary words too.
    #[serde(default)]
    pub words: Vec<String>,
    pub domains: Vec<String>,
    /// Its regional members each send from a domain of their own.
    #[serde(default)]
    pub federated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BrandId(usize);

/// How much of a sender's name is a brand's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Claim {
    /// All of it, but for words such as "support".
    Whole(BrandId),
    Part(BrandId),
}

impl Claim {
    pub fn brand(self) -> BrandId {
        let (Self::Whole(brand) | Self::Part(brand)) = self;
        brand
    }
}

#[derive(Default)]
pub struct Brands {
    /// Each brand's title, and the skeletons of its names.
    entries: Vec<(String, Vec<String>)>,
    in_text: Phrases<BrandId>,
    /// Skeletons of names, and whether each is distinctive.
    by_name: HashMap<String, (BrandId, bool)>,
    federated: Vec<BrandId>,
    by_domain: HashMap<String, Vec<BrandId>>,
}

impl Brands {
    /// An added brand with a title from the table extends that entry.
    pub fn new(added: &BTreeMap<String, Brand>) -> Self {
        let table: BTreeMap<String, Brand> =
            toml::from_str(include_str!("../../tables/brands.toml")).expect("the table is valid");
        let mut brands = Self::default();
        for (title, brand) in &table {
            brands.add(brands.entries.len(), title, brand);
        }
        for (title, brand) in added {
            let known =
                brands.entries.iter().position(|(known, _)| known.eq_ignore_ascii_case(title));
            brands.add(known.unwrap_or(brands.entries.len()), title, brand);
        }
        brands
    }

    fn add(&mut self, position: usize, title: &String, brand: &Brand) {
        let id = BrandId(position);
        if position == self.entries.len() {
            self.entries.push((title.clone(), Vec::new()));
        }
        self.federated.extend(brand.federated.then_some(id));
        let ordinary = brand.words.iter().chain([title]).map(|word| (word, false));
        for (name, is_distinctive) in brand.names.iter().map(|name| (name, true)).chain(ordinary) {
            // In running text all numbers are one word, so a name of digits would match any.
            if is_distinctive && name.contains(char::is_alphabetic) {
                self.in_text.add(&words::hashes(name), id);
            }
            let shape = skeleton(&words::folded(name).concat());
            self.by_name
                .entry(shape.clone())
                .or_insert((id, is_distinctive && shape.len() >= DISTINCTIVE));
            self.entries[position].1.push(shape);
        }
        for host in brand.domains.iter().filter_map(|domain| Host::parse(domain)) {
            self.by_domain.entry(host.name().to_owned()).or_default().push(id);
        }
    }

    pub fn title(&self, brand: BrandId) -> &str {
        &self.entries[brand.0].0
    }

    /// The brands that speak for a host. None does where anyone can have a page or a redirect.
    pub fn owners(&self, host: &Host) -> &[BrandId] {
        let owners = host.suffixes().find_map(|suffix| self.by_domain.get(suffix));
        let is_open =
            || [&FREE_HOSTING, &SHORTENERS, &CLICK_TRACKERS].iter().any(|list| list.covers(host));
        owners.filter(|_| !is_open()).map_or(&[], Vec::as_slice)
    }

    /// Whether the host is a brand's, a well-known organisation's or a mailing service's.
    pub fn knows(&self, host: &Host) -> bool {
        CLICK_TRACKERS.covers(host)
            || !self.owners(host).is_empty()
            || (WELL_KNOWN.covers(host) && !FREE_HOSTING.covers(host))
    }

    /// The brands that speak for a sender's domain, where free mailboxes speak for nobody either.
    pub fn senders(&self, host: &Host) -> &[BrandId] {
        if FREE_MAIL.names(host) { &[] } else { self.owners(host) }
    }

    /// Whether the brand is listed with this host, even if it shares it with its customers.
    pub fn lists(&self, brand: BrandId, host: &Host) -> bool {
        host.suffixes()
            .filter_map(|suffix| self.by_domain.get(suffix))
            .any(|owners| owners.contains(&brand))
    }

    /// Whether the host is the brand's exact name in some country. No table has all of those.
    pub fn may_be_abroad(&self, brand: BrandId, host: &Host) -> bool {
        let with_ending = |ending| format!("{}.{ending}", host.label());
        let is_listed = |domain: String| {
            self.by_domain.get(&domain).is_some_and(|owners| owners.contains(&brand))
        };
        is_national(host)
            && ["com", "de", "fr", "nl", "co.uk"].into_iter().map(with_ending).any(is_listed)
    }

    pub fn mentioned<'a>(&'a self, text: &'a [Word]) -> impl Iterator<Item = BrandId> + 'a {
        self.in_text.find(text)
    }

    pub fn claimed_by(&self, from: &Mailbox) -> Option<Claim> {
        let mut name = words::folded(&from.name);
        name.truncate(24);
        // Endings such as that of "Amazon.co.jp" are filler too.
        let is_ending =
            |word: &str| word.len() <= 3 && from.name.to_lowercase().contains(&format!(".{word}"));
        let is_filler = |word: &&String| {
            topics::is_role(words::hash(word))
                || is_ending(word)
                || ARTICLES.split(' ').any(|article| article == *word)
        };
        let (leading, trailing) = (
            name.iter().take_while(is_filler).count(),
            name.iter().rev().take_while(is_filler).count(),
        );
        let cores = (0..=leading).flat_map(|start| (0..=trailing).map(move |cut| (start, cut)));
        let mut cores = cores.filter_map(|(start, cut)| {
            name.get(start..name.len() - cut).filter(|core| !core.is_empty())
        });
        let Some(&(brand, is_distinctive)) =
            cores.find_map(|core| self.by_name.get(&skeleton(&core.concat())))
        else {
            let in_a_word = || name.iter().find_map(|word| self.distinctly_named(word));
            return self
                .mentioned(&words::hashes(&from.name))
                .next()
                .or_else(in_a_word)
                .map(Claim::Part);
        };
        // Apple Bank has applebank.com, and someone called Chase does not write as "alerts".
        let is_own_name = leading + trailing > 0
            && from.host.as_ref().is_some_and(|host| host.label() == name.concat());
        let may_be_a_person = PEOPLES_NAMES.contains(&name.concat().as_str())
            && !words::hashes(from.local_part()).into_iter().any(topics::is_role);
        match is_distinctive {
            false if is_own_name => None,
            _ if is_own_name || may_be_a_person || self.federated.contains(&brand) => {
                Some(Claim::Part(brand))
            }
            _ => Some(Claim::Whole(brand)),
        }
    }

    fn distinctly_named(&self, word: &str) -> Option<BrandId> {
        self.by_name
            .get(&skeleton(word))
            .filter(|(_, is_distinctive)| *is_distinctive)
            .map(|(brand, _)| *brand)
    }

    /// The brand that a stranger's host is made to look like. Typos and short names count only
    /// for the brands that the message names, since `cooking` is one letter from `booking`.
    pub fn imitated_by(&self, host: &Host, named: &[BrandId]) -> Option<BrandId> {
        if host.is_ip()
            || WELL_KNOWN.covers(host)
            || FREE_MAIL.covers(host)
            || host.suffixes().any(|suffix| self.by_domain.contains_key(suffix))
        {
            return None;
        }
        let pieces = look_alike::pieces(host);
        let resembles = |brand: &BrandId| {
            self.entries[brand.0].1.iter().any(|name| look_alike::resembles(&pieces, name))
        };
        let brand = named
            .iter()
            .copied()
            .find(resembles)
            .or_else(|| pieces.iter().find_map(|piece| self.distinctly_named(piece)));
        let may_be_member = |brand| self.federated.contains(&brand) && is_national(host);
        brand.filter(|&brand| !self.may_be_abroad(brand, host) && !may_be_member(brand))
    }
}

fn is_national(host: &Host) -> bool {
    host.top_level().len() == 2 && !OPEN_COUNTRIES.contains(host.top_level())
}
