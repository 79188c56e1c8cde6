//! Runs ONNX models through `ort`, on native ONNX Runtime or the built-in tract.

use std::sync::{Mutex, OnceLock};

use anyhow::{Result, anyhow, ensure};
use ort::{
    environment::Environment,
    session::{Session, builder::GraphOptimizationLevel},
    value::Tensor,
};

/// There is one for the whole process.
pub struct Runtime {
    environment: Environment,
    is_native: bool,
}

pub type Backend = &'static Runtime;

impl Runtime {
    /// `setting` is `auto`, `builtin` or a library's path. The first choice is final.
    pub fn choose(setting: &str) -> Result<Backend> {
        static CHOSEN: OnceLock<Result<Runtime>> = OnceLock::new();
        let chosen = CHOSEN.get_or_init(|| Self::start(setting));
        chosen.as_ref().map_err(|cause| anyhow!("model.onnx_runtime: {cause}"))
    }

    fn start(setting: &str) -> Result<Self> {
        // Only one name can be tried: after a failure, `init_from` wrongly reports success.
        let usual = || std::env::var_os("ORT_DYLIB_PATH").unwrap_or("libonnxruntime.so.1".into());
        let native = match setting {
            "builtin" => None,
            "auto" => ort::init_from(usual()).ok(),
            path => Some(ort::init_from(path)?),
        };
        let is_native = native.is_some();
        let builder = native.unwrap_or_else(|| {
            ort::set_api(ort_tract::api());
            ort::init()
        });
        Ok(Self { environment: builder.with_telemetry(false).build()?, is_native })
    }

    pub fn name(&self) -> &'static str {
        if self.is_native { "native" } else { "builtin" }
    }
}

/// A model with one input of fixed shape and one number as its output.
pub struct Network {
    onnx: Vec<u8>,
    shape: Vec<usize>,
    backend: Backend,
    /// A session runs one input at a time, so there are as many as have ever run at once.
    idle: Mutex<Vec<Session>>,
}

impl Network {
    pub fn new(onnx: Vec<u8>, shape: Vec<usize>, backend: Backend) -> Self {
        Self { onnx, shape, backend, idle: Mutex::default() }
    }

    pub fn run(&self, input: Vec<f32>) -> Result<f32> {
        let idle = || self.idle.lock().expect("nothing panics under this lock");
        let spare = idle().pop();
        let mut session = spare.map_or_else(|| self.start(), Ok)?;
        let outputs =
            session.run(ort::inputs![Tensor::from_array((self.shape.clone(), input))?])?;
        let output = outputs[0].try_extract_tensor::<f32>()?.1.first().copied().unwrap_or(f32::NAN);
        ensure!(output.is_finite(), "the ONNX model gave {output}");
        drop(outputs);
        idle().push(session);
        Ok(output)
    }

    fn start(&self) -> Result<Session> {
        let describe = |error| anyhow!("{error}");
        // Without optimisation, tract takes a hundred times as long.
        let level = GraphOptimizationLevel::Level3;
        let mut builder = Session::builder(&self.backend.environment)?
            .with_optimization_level(level)
            .map_err(describe)?;
        if self.backend.is_native {
            // Its thread pool would spin between messages.
            builder = builder.with_intra_threads(1).map_err(describe)?;
        }
        Ok(builder.commit_from_memory(&self.onnx)?)
    }
}
