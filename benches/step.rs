//! Times whole training steps of the default network on every core. Throughput is in lines.

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use ocrtrain::Preset;
use ocrtrain_cpu::{Cpu, InstructionSet};
use ocrtrain_nn::{Engine, Network, Optimiser, conformance};

fn steps(criterion: &mut Criterion) {
    let model = conformance::model(&Preset::default().vgsl().parse().unwrap(), 100).unwrap();
    let mut group = criterion.benchmark_group("step");
    group.sample_size(10);
    for set in InstructionSet::available() {
        for batch in [8, 16, 32] {
            let lines = conformance::typical_lines(&model, batch);
            let mut network = Network::new(&model, Cpu::lanes(set, rayon::current_num_threads())).unwrap();
            network.set_optimiser(Optimiser::Muon);
            network.set_arithmetic(set.fastest_arithmetic());
            let mut step = || {
                network.learn(&lines, conformance::DROPOUT).unwrap();
                network.update(&conformance::update(1)).unwrap();
                network.outcomes().unwrap()[0].loss
            };
            group.throughput(Throughput::Elements(batch as u64));
            group.bench_function(BenchmarkId::new(set.to_string(), batch), |bencher| {
                let first_loss = step();
                let second_loss = step();
                assert!(first_loss.is_finite() && second_loss != first_loss, "the step does not train");
                bencher.iter(&mut step);
            });
        }
    }
    group.finish();
}

criterion_group!(benches, steps);
criterion_main!(benches);
