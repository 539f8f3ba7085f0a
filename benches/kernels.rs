//! Times each kind of kernel on one thread, through the smallest network that has it. Throughput is in lines.
//!
//! `ctc` is only the output layer and the loss, which all the other networks include too.

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use ocrtrain_cpu::{Cpu, InstructionSet};
use ocrtrain_nn::{Dropout, Engine, Network, conformance};

const LINES: usize = 8;
const NETWORKS: [(&str, &str); 6] = [
    ("ctc", "[1,1,0,1 S1,3 O1c#]"),
    ("stem", "[1,36,0,1 Ct3,3,16 Mp3,3 Mp12,1 O1c#]"),
    ("convolution", "[1,48,0,1 S4,3 Ct3,3,32 Mp12,1 O1c#]"),
    ("lstm_columns", "[1,48,0,1 S4,3 Lfys48 O1c#]"),
    ("lstm_192", "[1,32,0,1 S32,3 Lfx192 O1c#]"),
    ("lstm_512", "[1,32,0,1 S32,3 Lfx512 O1c#]"),
];

fn kernels(criterion: &mut Criterion) {
    for (name, spec) in NETWORKS {
        let model = conformance::model(&spec.parse().unwrap(), 100).unwrap();
        let lines = conformance::typical_lines(&model, LINES);
        let short_lines = conformance::lines(&model, &[30]);
        let expected = conformance::Expected::new(&model, &short_lines, Dropout::default()).unwrap();

        let mut group = criterion.benchmark_group(name);
        group.sample_size(10).throughput(Throughput::Elements(LINES as u64));
        for set in InstructionSet::available() {
            let mut network = Network::new(&model, Cpu::lanes(set, 1)).unwrap();
            network.set_arithmetic(set.fastest_arithmetic());
            expected.check(Cpu::lanes(set, 1)).unwrap();
            group.bench_function(BenchmarkId::new("forward", set), |bencher| {
                bencher.iter(|| network.read(&lines).unwrap())
            });
            group.bench_function(BenchmarkId::new("forward_and_backward", set), |bencher| {
                bencher.iter(|| network.learn(&lines, Dropout::default()).unwrap())
            });
        }
        group.finish();
    }
}

criterion_group!(benches, kernels);
criterion_main!(benches);
