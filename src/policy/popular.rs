//! The admin's list of popular domains, such as Tranco's or Majestic's.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use xxhash_rust::xxh3::xxh3_64;

use crate::message::Host;

/// Sorted hashes, so that a million domains take 8 MB.
#[derive(Default)]
pub struct Popular(Vec<u64>);

impl Popular {
    /// Takes the first domain on each line, so ranks, headings and other columns do no harm.
    pub fn read(file: &Path) -> Result<Self> {
        let describe = || format!("cannot use {} (identity.popular_domains)", file.display());
        let text = std::fs::read_to_string(file).with_context(describe)?;
        let domain = |line: &str| {
            let mut fields =
                line.split(|c: char| c.is_whitespace() || ",;|\"'\u{FEFF}".contains(c));
            fields.find_map(|field| {
                Host::parse(Some(field).filter(|field| field.contains('.'))?)
                    .filter(Host::is_public)
            })
        };
        let hosts = text.lines().filter(|line| !line.starts_with("# ")).filter_map(domain);
        let mut hashes: Vec<u64> =
            hosts.map(|host| xxh3_64(host.name().trim_start_matches("www.").as_bytes())).collect();
        ensure!(!hashes.is_empty(), "{}: it lists no domain", describe());
        hashes.sort_unstable();
        Ok(Self(hashes))
    }

    pub fn covers(&self, host: &Host) -> bool {
        [host.name(), host.domain()]
            .iter()
            .any(|name| self.0.binary_search(&xxh3_64(name.as_bytes())).is_ok())
    }
}
