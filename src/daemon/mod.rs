//! `weir serve`: start-up, reloading and shutdown.

mod arrival;
mod effects;
mod gate;
mod log;

use std::{num::NonZero, path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use arc_swap::ArcSwap;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::{
    net::TcpListener,
    signal::unix::{Signal, SignalKind, signal},
    sync::oneshot,
};
use tokio_util::sync::CancellationToken;
use tracing::{error, info, warn};

use crate::{
    config::Settings,
    filter::Filter,
    milter::{self, Listener},
    web::{self, Fault, Metrics},
};
use arrival::Arrivals;
use gate::{Gate, Loaded};
use log::Log;

/// Serves until SIGTERM or SIGINT. `config` is read again at each SIGHUP.
pub fn run(config: Option<PathBuf>) -> Result<()> {
    // One thread does all I/O. The blocking pool scans, so its size bounds the scans under way.
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(cores.max(2))
        .build()?;
    let log = runtime.block_on(serve(config))?;
    runtime.shutdown_background();
    log.finish();
    Ok(())
}

async fn serve(config: Option<PathBuf>) -> Result<Arc<Log>> {
    let hangup = signal(SignalKind::hangup())?;
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let loaded = load(&config)?;
    let filter = &loaded.filter;
    let settings = filter.settings.clone();
    // Each connection takes a descriptor, and the usual soft limit is 1,024.
    let _ = getrlimit(Resource::RLIMIT_NOFILE)
        .and_then(|(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, hard, hard));

    let socket = &settings.milter;
    let listener = Listener::bind(&socket.listen, socket.mode()?, socket.socket_group.as_deref())
        .await
        .with_context(|| format!("cannot listen on {} (milter.listen)", socket.listen))?;
    let http = TcpListener::bind(&settings.http.listen)
        .await
        .with_context(|| format!("cannot listen on {} (http.listen)", settings.http.listen))?;

    let metrics = Metrics::new()?;
    let log = Log::start(&settings.log, metrics.fault_counter(Fault::LogLineDropped));
    metrics.set_model(&filter.model);
    let address = listener.address()?;
    info!(
        milter = %address,
        http = %http.local_addr()?,
        model = filter.model.bundle.version,
        onnx = filter.model.backend.name(),
        "listening"
    );

    let stop = CancellationToken::new();
    tokio::spawn(web::serve(
        http,
        web::Status { metrics: metrics.clone(), milter: address, stopping: stop.clone() },
    ));
    let gate = Arc::new(Gate { loaded: ArcSwap::from_pointee(loaded), metrics });
    tokio::spawn(reload_on(hangup, config, gate.clone(), settings));
    let milter = tokio::spawn(milter::serve(listener, gate, stop.clone()));
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    info!("draining");
    stop.cancel();
    milter.await?;
    info!("stopped");
    Ok(log)
}

fn load(config: &Option<PathBuf>) -> Result<Loaded> {
    let filter = Filter::load(Settings::load(config.as_deref())?)?.warm_up()?;
    Ok(Loaded { arrivals: Arrivals::new(&filter.settings.auth)?, filter: Arc::new(filter) })
}

async fn reload_on(mut hangup: Signal, config: Option<PathBuf>, gate: Arc<Gate>, first: Settings) {
    while hangup.recv().await.is_some() {
        // On a thread of its own, so that it neither waits for scans nor takes their place.
        let (send, loaded) = oneshot::channel();
        let config = config.clone();
        std::thread::spawn(move || send.send(load(&config)).is_ok());
        match loaded.await.map_err(anyhow::Error::from).flatten() {
            Ok(loaded) => {
                let filter = &loaded.filter;
                warn_of_fixed_settings(&first, &filter.settings);
                gate.metrics.set_model(&filter.model);
                let model = filter.model.bundle.version.clone();
                gate.loaded.store(Arc::new(loaded));
                info!(model, "reloaded");
            }
            Err(cause) => {
                gate.metrics.count_fault(Fault::Reload);
                error!(
                    cause = format!("{cause:#}"),
                    "reload failed; the settings and model stay as they were"
                );
            }
        }
    }
}

fn warn_of_fixed_settings(first: &Settings, new: &Settings) {
    let changes = [
        ("milter", first.milter != new.milter),
        ("http", first.http != new.http),
        ("log", first.log != new.log),
        ("model.onnx_runtime", first.model.onnx_runtime != new.model.onnx_runtime),
    ];
    for (setting, _) in changes.iter().filter(|(_, changed)| *changed) {
        warn!(setting, "this change needs a restart");
    }
}
