//! Logging to standard error, in batches, so that a slow reader never holds up mail.

use std::{
    io::{self, Write},
    sync::{Arc, Condvar, Mutex, MutexGuard},
    thread,
    time::Duration,
};

use prometheus::IntCounter;
use tracing::Level;
use tracing_subscriber::{Layer, filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

use crate::config::{self, LogFormat, LogLevel};

const WAITING_BYTES: usize = 4 << 20;
const PAUSE: Duration = Duration::from_millis(50);

pub struct Log {
    waiting: Mutex<Vec<u8>>,
    arrived: Condvar,
    dropped: IntCounter,
}

impl Log {
    pub fn start(settings: &config::Log, dropped: IntCounter) -> Arc<Self> {
        let log = Arc::new(Self { waiting: Mutex::default(), arrived: Condvar::new(), dropped });
        let lines = tracing_subscriber::fmt::layer()
            .with_writer(log.clone())
            .with_ansi(false)
            .with_target(false);
        let lines = match settings.format {
            LogFormat::Text => lines.boxed(),
            LogFormat::Json => lines.json().flatten_event(true).boxed(),
        };
        let level = match settings.level {
            LogLevel::Error => Level::ERROR,
            LogLevel::Warn => Level::WARN,
            LogLevel::Info => Level::INFO,
        };
        // Libraries may log names that they were given from a message.
        tracing_subscriber::registry()
            .with(lines)
            .with(Targets::new().with_target("weir", level))
            .init();
        // So may a panic's own text.
        std::panic::set_hook(Box::new(|panic| {
            tracing::error!(at = panic.location().map(tracing::field::display), "panicked");
        }));
        let writer = log.clone();
        thread::spawn(move || writer.write_batches());
        log
    }

    /// Gives the last lines time to be written, without waiting on a reader that has stopped.
    pub fn finish(&self) {
        thread::sleep(3 * PAUSE);
    }

    fn waiting(&self) -> MutexGuard<'_, Vec<u8>> {
        self.waiting.lock().expect("nothing panics under this lock")
    }

    fn write_batches(&self) {
        let mut batch = Vec::new();
        while let Ok(mut waiting) =
            self.arrived.wait_while(self.waiting(), |waiting| waiting.is_empty())
        {
            std::mem::swap(&mut batch, &mut waiting);
            drop(waiting);
            let _ = io::stderr().write_all(&batch);
            batch.clear();
            thread::sleep(PAUSE);
        }
    }
}

impl Write for &Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut waiting = self.waiting();
        if waiting.is_empty() {
            self.arrived.notify_one();
        }
        if waiting.len() < WAITING_BYTES {
            waiting.extend_from_slice(line);
        } else {
            self.dropped.inc();
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
