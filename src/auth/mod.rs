//! Who provably sent a message: SPF, DKIM, DMARC, ARC and blocklists.

mod blocklist;
mod results;
mod signatures;
mod upstream;
mod verifier;

pub use blocklist::Blocklist;
pub use results::{Authentication, Check, DmarcPolicy, Proof, Reported, is_plain_name};
pub use upstream::{RESULTS_HEADER, hop_before_relays};
pub use verifier::{Peer, Spf, Verifier};

#[cfg(test)]
mod tests;
