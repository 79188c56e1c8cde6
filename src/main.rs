use std::process::ExitCode;

use clap::Parser;

/// Libraries that take their settings only from the environment.
const ENVIRONMENT: [(&str, &str); 2] = [
    // Microsoft's builds of ONNX Runtime send telemetry unless this is set before they load.
    ("ORT_DISABLE_TELEMETRY", "1"),
    // Without it, candle reads /proc/cpuinfo for every product. Weir sizes its own pool.
    ("RAYON_NUM_THREADS", "1"),
];

fn main() -> ExitCode {
    for (name, value) in ENVIRONMENT {
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var(name, value) };
    }
    weir::cli::Cli::parse().run()
}
