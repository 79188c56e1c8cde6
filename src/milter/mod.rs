//! The milter protocol, versions 2 to 6. It knows nothing of scoring.

mod codec;
mod mail;
mod options;
mod outcome;
mod server;
mod session;
mod socket;

use std::time::Duration;

pub use codec::{Client, Error, parse_address};
pub use mail::{Envelope, Mail, Text};
pub use outcome::{Edits, Outcome};
pub use server::{probe, serve};
pub use socket::{Address, Listener};

use crate::limit::Limit;

/// What stands behind the protocol.
pub trait Handler: Send + Sync + 'static {
    /// Asked for each new connection.
    fn limits(&self) -> Limits;

    /// Header names to count in [`Mail::watched`].
    fn watched_headers(&self) -> &'static [&'static str];

    fn decide(&self, mail: Mail) -> impl Future<Output = Outcome> + Send;

    fn observe(&self, event: Event);
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub connections: usize,
    pub message_bytes: usize,
    /// Over all messages.
    pub held_bytes: usize,
    pub idle: Duration,
    pub drain: Duration,
}

pub enum Event<'a> {
    Opened,
    Closed,
    /// The connection was closed because of it.
    Exceeded(Limit),
    Failed(&'a Error),
}

#[cfg(test)]
mod tests;
