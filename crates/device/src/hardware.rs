//! An open device behind a trait object, so that the rest of this crate does not depend on the type of its lanes.

use ocrtrain_cpu::{Cpu, InstructionSet};
use ocrtrain_gpu::driver::Driver;
use ocrtrain_gpu::{Lane, Trial, TunedLayer, Tuning, Variant};
use ocrtrain_model::NetworkFile;
use ocrtrain_nn::{Engine, Kernels, Network, Result};

use crate::timing;

/// The CPU's threads, or one or more GPUs of one kind.
pub(crate) trait Hardware: Send + Sync {
    /// Loads a model on new lanes. `tunings` has an entry for each GPU, and a GPU without one uses the general kernel.
    fn load(&self, model: &NetworkFile, tunings: &[Tuning]) -> Result<Box<dyn Engine>>;

    /// See [`timing::matmul_gflops`].
    fn time_matmul(&self, seconds: f64) -> Result<f64>;

    /// See [`timing::transfer_seconds`].
    fn time_transfer(&self, pixels: &[f32], seconds: f64) -> Result<f64>;
}

/// The operations that only GPUs have. Each of them runs on the first GPU.
pub(crate) trait GpuHardware: Hardware {
    /// See [`Lane::try_lstm`] and [`Lane::try_convolution`].
    fn try_variant(&self, layer: TunedLayer, variant: Variant, batch_size: usize) -> Result<Option<Trial>>;

    /// See [`Lane::check_products`].
    fn check_products(&self, cells: usize, inputs: usize, sums: usize) -> Result<()>;
}

/// Anything that can make lanes implements [`Hardware`].
trait MakesLanes: Send + Sync {
    type Lane: Kernels + 'static;

    fn lanes(&self, tunings: &[Tuning]) -> Result<Vec<Self::Lane>>;
}

impl<T: MakesLanes> Hardware for T {
    fn load(&self, model: &NetworkFile, tunings: &[Tuning]) -> Result<Box<dyn Engine>> {
        Ok(Box::new(Network::new(model, self.lanes(tunings)?)?))
    }

    fn time_matmul(&self, seconds: f64) -> Result<f64> {
        timing::matmul_gflops(self.lanes(&[])?, seconds)
    }

    fn time_transfer(&self, pixels: &[f32], seconds: f64) -> Result<f64> {
        let first_lane = self.lanes(&[])?.swap_remove(0);
        timing::transfer_seconds(first_lane, pixels, seconds)
    }
}

pub(crate) struct Processor {
    pub instructions: InstructionSet,
    pub threads: usize,
}

impl MakesLanes for Processor {
    type Lane = Cpu;

    fn lanes(&self, _: &[Tuning]) -> Result<Vec<Cpu>> {
        Ok(Cpu::lanes(self.instructions, self.threads))
    }
}

/// A function that keeps a GPU open, and makes a new lane on it at each call.
pub(crate) type LaneFactory<D> = Box<dyn Fn() -> Result<Lane<D>> + Send + Sync>;

/// One or more open GPUs.
pub(crate) struct OpenGpus<D: Driver>(pub Vec<LaneFactory<D>>);

impl<D: Driver> OpenGpus<D> {
    fn lane_on_first_gpu(&self) -> Result<Lane<D>> {
        let make_lane = &self.0[0];
        make_lane()
    }
}

impl<D: Driver> MakesLanes for OpenGpus<D> {
    type Lane = Lane<D>;

    fn lanes(&self, tunings: &[Tuning]) -> Result<Vec<Lane<D>>> {
        let mut lanes = self.0.iter().map(|make_lane| make_lane()).collect::<Result<Vec<_>>>()?;
        for (lane, tuning) in lanes.iter_mut().zip(tunings) {
            lane.tune(tuning.clone());
        }
        Ok(lanes)
    }
}

impl<D: Driver> GpuHardware for OpenGpus<D> {
    fn try_variant(&self, layer: TunedLayer, variant: Variant, batch_size: usize) -> Result<Option<Trial>> {
        let mut lane = self.lane_on_first_gpu()?;
        match layer {
            TunedLayer::Lstm(layer) => lane.try_lstm(layer, variant, batch_size),
            TunedLayer::Convolution(layer) => lane.try_convolution(layer, variant, batch_size),
        }
    }

    fn check_products(&self, cells: usize, inputs: usize, sums: usize) -> Result<()> {
        self.lane_on_first_gpu()?.check_products(cells, inputs, sums)
    }
}
