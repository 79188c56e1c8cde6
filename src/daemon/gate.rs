//! Joins the milter to the filter: scans off the I/O thread, within the deadline, and reports.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use arc_swap::ArcSwap;
use bytes::Bytes;
use tokio::{task::spawn_blocking, time::timeout_at};
use tracing::{info, warn};

use super::effects::{self, Delivery};
use crate::{
    config::Settings,
    context::{Context, Origin},
    filter::{Filter, Verdict},
    limit::Limit,
    milter::{self, Client, Envelope, Event, Handler, Mail, Outcome},
    web::{Fault, Metrics},
};

pub struct Gate {
    /// Settings and model change together. A message keeps the pair that it began with.
    pub filter: ArcSwap<Filter>,
    pub metrics: Metrics,
}

impl Handler for Gate {
    fn limits(&self) -> milter::Limits {
        let limits = &self.filter.load().settings.limits;
        milter::Limits {
            connections: limits.connections as usize,
            message_bytes: limits.message_bytes(),
            held_bytes: (limits.held_mib as usize) << 20,
            idle: Duration::from_secs(limits.idle_seconds.into()),
            drain: Duration::from_secs(limits.drain_seconds.into()),
        }
    }

    fn watched_headers(&self) -> &'static [&'static str] {
        effects::OWN_HEADERS
    }

    async fn decide(&self, mail: Mail) -> Outcome {
        let started = Instant::now();
        let filter = self.filter.load_full();
        let context = Arc::new(context(&mail.envelope, mail.limits, &filter.settings));
        let raw = Bytes::from_owner(mail.text);
        let deadline = started + Duration::from_millis(filter.settings.limits.scan_ms.into());
        let verdict = scan(&filter, &raw, &context, deadline).await;

        self.metrics.count_message(&verdict, context.origin, started.elapsed());
        log(&verdict, &mail.envelope, &context, filter.settings.actions.dry_run, started.elapsed());
        let delivery =
            Delivery { raw: &raw, copies: &mail.watched, outgoing: context.origin.is_outgoing() };
        effects::outcome(&verdict, &delivery, &filter.settings)
    }

    fn observe(&self, event: Event) {
        match event {
            Event::Opened => self.metrics.count_connection(),
            Event::Closed => self.metrics.open_connections.dec(),
            Event::Exceeded(limit) => {
                self.metrics.count_limit(limit);
                warn!(limit = limit.name(), "closed a milter connection at a limit");
            }
            Event::Failed(error) => {
                self.metrics.count_fault(Fault::Connection);
                warn!(%error, "a milter connection failed");
            }
        }
    }
}

fn context(envelope: &Envelope, limits: Vec<Limit>, settings: &Settings) -> Context {
    let (client, origin) = match envelope.client {
        Client::Unknown => (None, Origin::Inbound),
        Client::Local => (None, Origin::Local),
        Client::Address(ip) if ip.is_loopback() => (Some(ip), Origin::Local),
        Client::Address(ip) if settings.outgoing.trusted_networks.covers(ip) => {
            (Some(ip), Origin::Trusted)
        }
        Client::Address(ip) => (Some(ip), Origin::Inbound),
    };
    Context {
        sender: Some(envelope.sender.clone()),
        recipients: envelope.recipients.clone(),
        client,
        origin: if envelope.login.is_some() { Origin::Authenticated } else { origin },
        limits,
    }
}

async fn scan(
    filter: &Arc<Filter>,
    raw: &Bytes,
    context: &Arc<Context>,
    deadline: Instant,
) -> Verdict {
    let so_far = Arc::new(Mutex::new(None));
    let mut job = spawn_blocking({
        let (filter, raw, context, so_far) =
            (filter.clone(), raw.clone(), context.clone(), so_far.clone());
        move || {
            filter.judge_in_stages(&raw, &context, |verdict| {
                drop(so_far.lock().map(|mut slot| slot.replace(verdict)))
            })
        }
    });
    if let Ok(Ok(verdict)) = timeout_at(deadline.into(), &mut job).await {
        return verdict;
    }
    // A job that is still waiting for a thread will now never start.
    job.abort();
    filter.out_of_time(so_far.lock().ok().and_then(|mut slot| slot.take()), context)
}

/// Nothing here comes from the message's text.
fn log(verdict: &Verdict, envelope: &Envelope, context: &Context, dry_run: bool, took: Duration) {
    let reasons: Vec<_> = verdict.reasons.iter().map(|reason| reason.name).collect();
    info!(
        queue_id = envelope.queue_id,
        client = context.client.map(tracing::field::display),
        origin = <&str>::from(context.origin),
        login = envelope.login,
        action = verdict.action.name(),
        category = verdict.category.name(),
        score = (f64::from(verdict.score) * 100.0).round() / 100.0,
        reasons = reasons.join(","),
        dry_run = dry_run.then_some(true),
        micros = took.as_micros() as u64,
        "scanned"
    );
}
