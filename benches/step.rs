//! Whole training steps of the default network on every core. One element is one line.

mod common;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use ocrtrain_cpu::{Cpu, InstructionSet};
use ocrtrain_model::Spec;
use ocrtrain_nn::{Dropout, Network, kernels::AdamW};

const ADAM: AdamW = AdamW {
    step: 1,
    rate: 1e-4,
    beta1: 0.9,
    beta2: 0.98,
    epsilon: 1e-8,
    weight_decay: 0.02,
    gradient_scale: 1e-3,
    max_norm: 1.0,
};

fn steps(criterion: &mut Criterion) {
    let model = common::model(&Spec::default().to_string());
    let mut group = criterion.benchmark_group("step");
    group.sample_size(10);
    for set in InstructionSet::available() {
        for batch in [4, 8, 16] {
            let lines = common::lines(&model, batch);
            let mut network = Network::new(&model, Cpu::lanes(set, rayon::current_num_threads())).unwrap();
            let mut step = || {
                network.learn(&lines, Dropout { between: 0.1, last: 0.2 }).unwrap();
                network.update(&ADAM).unwrap().loss
            };
            group.throughput(Throughput::Elements(batch as u64));
            group.bench_function(BenchmarkId::new(set.to_string(), batch), |bencher| {
                let (first, second) = (step(), step());
                assert!(first.is_finite() && second != first, "the step does not train");
                bencher.iter(&mut step);
            });
        }
    }
    group.finish();
}

criterion_group!(benches, steps);
criterion_main!(benches);
