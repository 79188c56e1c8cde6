//! DNS blocklists (RFC 5782).

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr},
    ops::RangeInclusive,
    str::FromStr,
};

/// Written `zone`, `zone=127.0.0.4` or `zone=127.0.0.2-127.0.0.11`.
#[derive(Clone, Debug, PartialEq)]
pub struct Blocklist {
    pub zone: String,
    /// The answers that mean "listed". Lists use others to say that they refuse the query.
    pub codes: RangeInclusive<Ipv4Addr>,
}

impl FromStr for Blocklist {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (zone, codes) = text.split_once('=').unwrap_or((text, "127.0.0.2"));
        let (first, last) = codes.split_once('-').unwrap_or((codes, codes));
        match (first.trim().parse(), last.trim().parse()) {
            (Ok(first), Ok(last)) if first <= last && zone.contains('.') => {
                Ok(Self { zone: zone.trim().trim_end_matches('.').to_owned(), codes: first..=last })
            }
            _ => Err(
                "expected a zone, optionally with its listing codes: bl.example=127.0.0.2-127.0.0.11",
            ),
        }
    }
}

impl fmt::Display for Blocklist {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}={}-{}", self.zone, self.codes.start(), self.codes.end())
    }
}

/// An address as the labels that go before a zone.
pub fn reversed(address: IpAddr) -> String {
    let labels: Vec<String> = match address {
        IpAddr::V4(v4) => v4.octets().iter().rev().map(u8::to_string).collect(),
        IpAddr::V6(v6) => {
            format!("{:032x}", v6.to_bits()).chars().rev().map(String::from).collect()
        }
    };
    labels.join(".")
}
