//! Joins the milter to the filter: scans off the I/O thread, within the deadline, and reports.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use arc_swap::ArcSwap;
use bytes::Bytes;
use tokio::{task::spawn_blocking, time::timeout_at};
use tracing::{info, warn};

use super::{
    arrival::{Arrivals, EarlySpf},
    effects::{self, Delivery},
};
use crate::{
    context::Context,
    filter::Filter,
    milter::{self, Envelope, Event, Handler, Interests, Mail, Outcome},
    verdict::Verdict,
    web::{Fault, Metrics},
};

pub struct Gate {
    /// Settings and model change together. A message keeps the pair that it began with.
    pub loaded: ArcSwap<Loaded>,
    pub metrics: Metrics,
}

pub struct Loaded {
    pub filter: Arc<Filter>,
    pub arrivals: Arrivals,
}

impl Handler for Gate {
    type Early = EarlySpf;

    fn limits(&self) -> milter::Limits {
        let limits = &self.loaded.load().filter.settings.limits;
        milter::Limits {
            connections: limits.connections as usize,
            message_bytes: limits.message_bytes(),
            held_bytes: (limits.held_mib as usize) << 20,
            idle: Duration::from_secs(limits.idle_seconds.into()),
            drain: Duration::from_secs(limits.drain_seconds.into()),
        }
    }

    fn interests(&self) -> Interests {
        Interests {
            headers: effects::WATCHED,
            early_envelope: self.loaded.load().arrivals.uses_dns(),
        }
    }

    fn begin(&self, envelope: &Envelope) -> Option<EarlySpf> {
        let loaded = self.loaded.load();
        loaded.arrivals.start_spf(envelope, &loaded.filter.settings)
    }

    async fn decide(&self, mail: Mail, spf: Option<EarlySpf>) -> Outcome {
        let started = Instant::now();
        let loaded = self.loaded.load_full();
        let filter = &loaded.filter;
        let raw = Bytes::from_owner(mail.text);
        let deadline = started + Duration::from_millis(filter.settings.limits.scan_ms.into());
        let context = Arc::new(
            loaded.arrivals.context(&mail.envelope, &raw, mail.limits, spf, &filter.settings).await,
        );
        let verdict = scan(filter, &raw, &context, deadline).await;

        self.metrics.count_message(&verdict, &context, started.elapsed());
        log(&verdict, &mail.envelope, &context, filter.settings.actions.dry_run, started.elapsed());
        let delivery = Delivery {
            raw: &raw,
            copies: &mail.watched,
            context: &context,
            server: &mail.envelope.server,
        };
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
