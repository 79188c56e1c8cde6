//! Reads the settings from a file and the environment, and refuses any that make no sense.

mod entries;
mod list;
mod settings;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use config::{Config, Environment, File, FileFormat};

pub use entries::{LinkPattern, Network, Person, Sha256};
pub use list::List;
pub use settings::*;

use crate::message::Host;

const DEFAULT_FILE: &str = "/etc/weir/weir.toml";
/// Sendmail gives up on a milter that is silent for ten seconds.
const LONGEST_SCAN_MS: u32 = 9000;

impl Settings {
    /// The file that [`Settings::load`] reads, if any.
    pub fn file(named: Option<&Path>) -> Option<PathBuf> {
        // A file that is there and cannot be reached is an error, and no reason to use defaults.
        let default =
            || Some(Path::new(DEFAULT_FILE)).filter(|file| file.try_exists().unwrap_or(true));
        named.or_else(default).map(Path::to_owned)
    }

    pub fn load(named: Option<&Path>) -> Result<Self> {
        let read = |file: PathBuf| {
            let text = std::fs::read_to_string(&file).map_err(anyhow::Error::from);
            // The config crate would not say on which line a mistake is.
            let checked = text.and_then(|text| Ok(toml::from_str::<Self>(&text).map(|_| text)?));
            checked.with_context(|| format!("cannot use the settings in {}", file.display()))
        };
        let text = Self::file(named).map(read).transpose()?.unwrap_or_default();
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Self::parse(&text, variables)
    }

    pub fn parse(
        toml: &str,
        variables: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Self> {
        // Kubernetes sets variables such as WEIR_PORT for a service of that name.
        let ours = variables.into_iter().filter(|(name, _)| name.contains("__")).collect();
        let environment = Environment::with_prefix("WEIR")
            .prefix_separator("_")
            .separator("__")
            .source(Some(ours));
        let merged = Config::builder()
            .add_source(File::from_str(toml, FileFormat::Toml))
            .add_source(environment);
        let settings: Self = merged
            .build()
            .and_then(Config::try_deserialize)
            .context("cannot use the WEIR_ environment variables")?;
        settings.validate()?;
        Ok(settings)
    }

    fn validate(&self) -> Result<()> {
        self.thresholds.validate()?;
        if let Some(reject) = self.outgoing.reject {
            let tag = self.thresholds.tag;
            ensure!(
                reject >= tag,
                "outgoing.reject ({reject}) must be at least thresholds.tag ({tag})"
            );
        }
        self.milter.mode()?;
        let Limits { connections, message_mib, held_mib, scan_ms, idle_seconds, .. } = self.limits;
        for (key, value) in [
            ("connections", connections),
            ("message_mib", message_mib),
            ("held_mib", held_mib),
            ("idle_seconds", idle_seconds),
        ] {
            ensure!(value > 0, "limits.{key} must be at least 1");
        }
        ensure!(
            (1..=LONGEST_SCAN_MS).contains(&scan_ms),
            "limits.scan_ms must be from 1 to {LONGEST_SCAN_MS}, because Sendmail waits only 10 seconds"
        );
        let Auth { timeout_ms, authserv_id, .. } = &self.auth;
        ensure!(
            !self.auth.dns || (1..scan_ms).contains(timeout_ms),
            "auth.timeout_ms ({timeout_ms}) must be above 0 and below limits.scan_ms ({scan_ms})"
        );
        ensure!(
            authserv_id.iter().all(|id| crate::auth::is_plain_name(id)),
            "auth.authserv_id must be a host name"
        );
        for (title, brand) in &self.identity.brands {
            for domain in &brand.domains {
                ensure!(
                    domain.parse::<Host>().is_ok(),
                    "identity.brands.{title}: {domain:?} is not a domain"
                );
            }
        }
        let prefix = &self.actions.subject_prefix;
        ensure!(
            prefix.len() <= 44 && !prefix.contains(char::is_control),
            "actions.subject_prefix must be one line of at most 44 bytes"
        );
        Ok(())
    }
}

impl Thresholds {
    fn validate(&self) -> Result<()> {
        let Self { tag, quarantine, reject } = *self;
        ensure!(tag.is_finite(), "thresholds.tag must be a number");
        ensure!(
            tag <= quarantine,
            "thresholds.quarantine ({quarantine}) must be at least thresholds.tag ({tag})"
        );
        if let Some(reject) = reject {
            ensure!(
                quarantine <= reject,
                "thresholds.reject ({reject}) must be at least thresholds.quarantine ({quarantine})"
            );
        }
        Ok(())
    }
}

impl Milter {
    pub fn mode(&self) -> Result<u32> {
        let mode = u32::from_str_radix(&self.socket_mode, 8).ok().filter(|&mode| mode <= 0o777);
        mode.with_context(|| {
            format!("milter.socket_mode ({:?}) must be octal, such as \"660\"", self.socket_mode)
        })
    }
}

impl Limits {
    pub fn message_bytes(&self) -> usize {
        (self.message_mib as usize) << 20
    }
}

#[cfg(test)]
mod tests;
