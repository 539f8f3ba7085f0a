//! The kernels against the candle reference, on every instruction set that this machine has.

use candle_core::{DType, Tensor};
use ocrtrain_cpu::{Cpu, InstructionSet};
use ocrtrain_model::{Model, Precision};
use ocrtrain_nn::conformance::{self, DROPOUT, Expected, NETWORKS, lines};
use ocrtrain_nn::kernels::AdamW;
use ocrtrain_nn::{Dropout, Line, Network, reference};

/// Of a matrix's largest element. f32 sums over a few thousand terms stay well within it.
const TOLERANCE: f64 = 1e-4;
const ADAM: AdamW = AdamW {
    step: 1,
    rate: 0.01,
    beta1: 0.9,
    beta2: 0.98,
    epsilon: 1e-3,
    weight_decay: 0.5,
    gradient_scale: 0.25,
    max_norm: 1.0,
};

fn model(spec: &str) -> Model {
    conformance::model(&spec.parse().unwrap(), 19).unwrap()
}

fn values(tensor: &Tensor) -> Vec<f64> {
    tensor.flatten_all().unwrap().to_dtype(DType::F64).unwrap().to_vec1().unwrap()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], what: &str) {
    let largest = expected.iter().fold(0f64, |largest, value| largest.max(value.abs()));
    assert!(found.len() == expected.len() && largest > 0.0, "{what}: nothing to compare");
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= TOLERANCE * largest, "{what}[{index}]: {found}, not {expected}");
    }
}

fn compare(model: &Model, lines: &[Line], dropout: Dropout) {
    let expected = Expected::new(model, lines, dropout).unwrap();
    for (set, lanes) in InstructionSet::available().into_iter().flat_map(|set| [(set, 1), (set, 3)]) {
        expected.check(Cpu::lanes(set, lanes)).unwrap_or_else(|error| panic!("{lanes} x {set}: {error}"));
    }
}

#[test]
fn outputs_and_gradients_match() {
    for model in NETWORKS.map(model) {
        compare(&model, &lines(&model, &[29, 3, 16, 41, 17]), DROPOUT);
    }
}

#[test]
fn saturated_cells_match() {
    let (model, lines) = conformance::saturated().unwrap();
    compare(&model, &lines, Dropout::default());
}

#[test]
fn a_line_that_only_just_fits_matches() {
    let model = model("[1,2,0,1 S2,1 Lfx3 O1c#]");
    let line = Line { labels: vec![1, 1, 2, 3, 3], ..lines(&model, &[7]).remove(0) };
    compare(&model, std::slice::from_ref(&line), Dropout::default());

    let mut network = Network::new(&model, Cpu::lanes(InstructionSet::available()[0], 1)).unwrap();
    let error = network.learn(&[Line { labels: vec![1; 5], ..line }], DROPOUT).unwrap_err();
    assert!(error.to_string().contains("needs 9 steps, has 7"));
}

#[test]
fn a_line_gives_the_same_bits_in_any_batch() {
    for (model, set) in
        NETWORKS.into_iter().flat_map(|spec| InstructionSet::available().into_iter().map(move |set| (model(spec), set)))
    {
        let lines = lines(&model, &[50, 1, 23, 37, 8, 64, 31, 12, 45, 19, 27]);
        for precision in [Precision::Float, Precision::Int8] {
            let model = Model::from_traineddata(&model.to_traineddata(precision).unwrap()).unwrap();
            let mut network = Network::new(&model, Cpu::lanes(set, 1)).unwrap();
            let together = network.read(&lines).unwrap();
            for (line, together) in lines.chunks(1).zip(together) {
                assert_eq!(network.read(line).unwrap(), [together], "{} on {set}", model.spec());
            }
        }
    }
}

#[test]
fn a_batch_too_wide_for_one_pass_sums_its_lines() {
    let model = model(NETWORKS[1]);
    let lines = lines(&model, &[600; 30]);
    let gradient = |batch: usize| {
        let mut network = Network::new(&model, Cpu::lanes(InstructionSet::available()[0], 1)).unwrap();
        lines.chunks(batch).for_each(|batch| network.learn(batch, DROPOUT).unwrap());
        network.gradient().unwrap().1.iter().flat_map(values).collect::<Vec<_>>()
    };
    assert_close(&gradient(30), &gradient(1), "gradient");
}

#[test]
fn updates_follow_adamw() {
    for set in InstructionSet::available() {
        let mut model = model(NETWORKS[1]);
        let lines = lines(&model, &[20, 13, 9]);
        let mut network = Network::new(&model, Cpu::lanes(set, 2)).unwrap();
        let mut weights: Vec<f64> = model.weights().iter().flat_map(values).collect();
        let mut moments = vec![(0.0, 0.0); weights.len()];
        for (step, max_norm) in [(1, 0.1), (2, 1000.0), (3, 0.1)] {
            let gradient: Vec<f64> =
                reference::gradient(&model, &lines, DROPOUT).unwrap().1.iter().flat_map(values).collect();
            let norm = 0.25 * gradient.iter().map(|g| g * g).sum::<f64>().sqrt();
            for ((weight, (m, v)), g) in weights.iter_mut().zip(&mut moments).zip(gradient) {
                let g = 0.25 * g * (max_norm / norm).min(1.0);
                (*m, *v) = (0.9 * *m + 0.1 * g, 0.98 * *v + 0.02 * g * g);
                let (m, v) = (*m / (1.0 - 0.9f64.powi(step)), *v / (1.0 - 0.98f64.powi(step)));
                *weight -= 0.01 * (0.5 * *weight + m / (v.sqrt() + 1e-3));
            }
            network.learn(&lines, DROPOUT).unwrap();
            network.update(&AdamW { step: step as u64, max_norm: max_norm as f32, ..ADAM }).unwrap();
            let outcome = network.outcomes().unwrap()[0];
            assert_close(&[f64::from(outcome.gradient_norm)], &[norm], "norm");
            model = model.trained(network.state().unwrap().weights, 0).unwrap();
            assert_close(&model.weights().iter().flat_map(values).collect::<Vec<_>>(), &weights, "weights");
        }
    }
}

#[test]
fn a_gradient_that_is_not_a_number_never_reaches_the_weights() {
    let model = model(NETWORKS[5]);
    let mut network = Network::new(&model, Cpu::lanes(InstructionSet::available()[0], 2)).unwrap();
    let mut lines = lines(&model, &[12, 12]);
    lines[1].pixels[20] = f32::NAN;
    network.learn(&lines, DROPOUT).unwrap();
    network.update(&ADAM).unwrap();
    assert!(network.state().unwrap().weights.iter().map(values).eq(model.weights().iter().map(values)));

    network.learn(&lines[..1], DROPOUT).unwrap();
    network.update(&ADAM).unwrap();
    assert!(network.outcomes().unwrap().iter().map(|outcome| outcome.gradient_norm.is_finite()).eq([false, true]));
}

#[test]
fn a_sound_gradient_is_refused_if_its_loss_is_not_finite() {
    let model = model(NETWORKS[5]);
    let mut network = Network::new(&model, Cpu::lanes(InstructionSet::available()[0], 2)).unwrap();
    network.learn(&lines(&model, &[12, 12]), DROPOUT).unwrap();
    network
        .change_gradient(|part| {
            if let [loss] = part {
                *loss = f32::INFINITY
            }
        })
        .unwrap();
    network.update(&ADAM).unwrap();
    assert!(network.outcomes().unwrap()[0].gradient_norm.is_finite());
    assert!(network.state().unwrap().weights.iter().map(values).eq(model.weights().iter().map(values)));
}
