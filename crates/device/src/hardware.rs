//! An opened device, behind a trait object. This is where the kind of lane is forgotten.

use ocrtrain_cpu::{Cpu, InstructionSet};
use ocrtrain_gpu::driver::Driver;
use ocrtrain_gpu::{Lane, LstmLayer, Trial, Tuning, Variant};
use ocrtrain_model::Model;
use ocrtrain_nn::{Engine, Kernels, Network, Result};

use crate::timing;

/// The processor's threads, or one or more GPUs of one kind.
pub(crate) trait Hardware: Send + Sync {
    /// Loads a model on new lanes. `tunings` has an entry for each GPU, and a GPU without one uses the general kernel.
    fn load(&self, model: &Model, tunings: &[Tuning]) -> Result<Box<dyn Engine>>;

    /// See [`timing::matmul`].
    fn time_matmul(&self, seconds: f64) -> Result<f64>;

    /// See [`timing::transfer`].
    fn time_transfer(&self, pixels: &[f32], seconds: f64) -> Result<f64>;
}

/// What can be asked only of GPUs. Each question is put to the first of them.
pub(crate) trait GpuHardware: Hardware {
    /// See [`Lane::try_variant`].
    fn try_variant(&self, layer: LstmLayer, variant: Variant, batch_size: usize) -> Result<Option<Trial>>;

    /// See [`Lane::check_products`].
    fn check_products(&self, cells: usize, inputs: usize, sums: usize) -> Result<()>;
}

/// Whatever makes lanes is hardware.
trait MakesLanes: Send + Sync {
    type Lane: Kernels + 'static;

    fn lanes(&self, tunings: &[Tuning]) -> Result<Vec<Self::Lane>>;
}

impl<T: MakesLanes> Hardware for T {
    fn load(&self, model: &Model, tunings: &[Tuning]) -> Result<Box<dyn Engine>> {
        Ok(Box::new(Network::new(model, self.lanes(tunings)?)?))
    }

    fn time_matmul(&self, seconds: f64) -> Result<f64> {
        timing::matmul(self.lanes(&[])?, seconds)
    }

    fn time_transfer(&self, pixels: &[f32], seconds: f64) -> Result<f64> {
        timing::transfer(self.lanes(&[])?.swap_remove(0), pixels, seconds)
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

/// Makes a lane on a GPU that it keeps open.
pub(crate) type LaneMaker<D> = Box<dyn Fn() -> Result<Lane<D>> + Send + Sync>;

/// One or more GPUs.
pub(crate) struct Gpus<D: Driver>(pub Vec<LaneMaker<D>>);

impl<D: Driver> MakesLanes for Gpus<D> {
    type Lane = Lane<D>;

    fn lanes(&self, tunings: &[Tuning]) -> Result<Vec<Lane<D>>> {
        let mut lanes = self.0.iter().map(|make| make()).collect::<Result<Vec<_>>>()?;
        for (lane, tuning) in lanes.iter_mut().zip(tunings) {
            lane.tune(tuning.clone());
        }
        Ok(lanes)
    }
}

impl<D: Driver> GpuHardware for Gpus<D> {
    fn try_variant(&self, layer: LstmLayer, variant: Variant, batch_size: usize) -> Result<Option<Trial>> {
        self.0[0]()?.try_variant(layer, variant, batch_size)
    }

    fn check_products(&self, cells: usize, inputs: usize, sums: usize) -> Result<()> {
        self.0[0]()?.check_products(cells, inputs, sums)
    }
}
