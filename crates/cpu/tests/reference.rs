//! The kernels against the candle reference, on every instruction set that this machine has.

use candle_core::{DType, Tensor};
use ocrtrain_cpu::{Cpu, InstructionSet};
use ocrtrain_model::{NetworkFile, Precision};
use ocrtrain_nn::conformance::{self, DROPOUT, Expected, NETWORKS, lines};
use ocrtrain_nn::kernels::AdamW;
use ocrtrain_nn::{Arithmetic, Dropout, Engine, Line, Network, Optimiser, reference};

/// The largest error that is allowed, as a fraction of a matrix's largest element. Sums of a few thousand terms in f32
/// stay well within it.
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

fn model(spec: &str) -> NetworkFile {
    conformance::model(&spec.parse().unwrap(), 19).unwrap()
}

/// Loads a model on this many lanes, with the fastest instructions.
fn network(model: &NetworkFile, lanes: usize) -> Network<Cpu> {
    Network::new(model, Cpu::lanes(InstructionSet::available()[0], lanes)).unwrap()
}

/// All the values of some tensors, one after another.
fn values(tensors: &[Tensor]) -> Vec<f64> {
    let mut values = Vec::new();
    for tensor in tensors {
        values.extend(tensor.flatten_all().unwrap().to_dtype(DType::F64).unwrap().to_vec1::<f64>().unwrap());
    }
    values
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], what: &str) {
    let largest = expected.iter().fold(0f64, |largest, value| largest.max(value.abs()));
    assert!(found.len() == expected.len() && largest > 0.0, "{what}: nothing to compare");
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= TOLERANCE * largest, "{what}[{index}]: {found}, not {expected}");
    }
}

fn compare(model: &NetworkFile, lines: &[Line], dropout: Dropout) {
    let expected = Expected::new(model, lines, dropout).unwrap();
    for set in InstructionSet::available() {
        for lanes in [1, 3] {
            expected.check(Cpu::lanes(set, lanes)).unwrap_or_else(|error| panic!("{lanes} x {set}: {error}"));
        }
    }
}

#[test]
fn outputs_and_gradients_match() {
    for model in NETWORKS.map(model) {
        compare(&model, &lines(&model, &[29, 3, 16, 41, 17]), DROPOUT);
    }
}

#[test]
fn a_map_matches() {
    let model = model(conformance::MAP);
    compare(&model, &lines(&model, &[29, 3, 16]), DROPOUT);
}

/// The convolutions have several bands in a line, and the LSTM is large enough to project its inputs first.
const LARGER: &str = "[1,9,0,1 Ct3,3,17 Cr3,3,33 Mp2,3 Cr3,1,18 S4,1 Lbx70 O1c#]";

#[test]
fn larger_layers_match() {
    let model = model(LARGER);
    compare(&model, &lines(&model, &[95, 3, 40]), DROPOUT);
}

/// The distance from the expected values, as a fraction of their norm.
fn relative_error(found: &[f64], expected: &[f64]) -> f64 {
    let squares: f64 = found.iter().zip(expected).map(|(found, expected)| (found - expected).powi(2)).sum();
    (squares / expected.iter().map(|value| value * value).sum::<f64>()).sqrt()
}

#[test]
fn gradients_in_int16_are_close_to_the_reference() {
    for spec in NETWORKS.iter().chain(&[LARGER]) {
        let model = model(spec);
        let lines = lines(&model, &[95, 3, 40]);
        let (expected_loss, expected) = reference::gradient(&model, &lines, DROPOUT).unwrap();
        for set in InstructionSet::available() {
            let mut network = Network::new(&model, Cpu::lanes(set, 2)).unwrap();
            let outputs = network.read(&lines).unwrap();
            network.set_arithmetic(Arithmetic::Int16);
            assert_eq!(network.read(&lines).unwrap(), outputs, "reading stays in float32");
            network.learn(&lines, DROPOUT).unwrap();
            let (loss, found) = network.gradient().unwrap();
            assert!((loss / expected_loss - 1.0).abs() < 1e-4, "{spec} on {set}: {loss}, not {expected_loss}");
            for (block, (found, expected)) in found.chunks(1).zip(expected.chunks(1)).enumerate() {
                // Rounding can change which cell wins a tile, or on which side of zero a ReLU is.
                let tolerance = if spec.contains("Mp") { 3e-2 } else { 1e-3 };
                let error = relative_error(&values(found), &values(expected));
                assert!(error < tolerance, "block {block} of {spec} on {set}: {error}");
            }
        }
    }
}

#[test]
fn muons_update_in_int16_is_close_to_that_in_float32() {
    let model = model("[1,2,0,1 S2,1 Ct3,1,53 Lfx101 O1c#]");
    let lines = lines(&model, &[200, 130, 90]);
    for set in InstructionSet::available() {
        let change = |arithmetic| -> Vec<f64> {
            let mut network = Network::new(&model, Cpu::lanes(set, 1)).unwrap();
            network.set_optimiser(Optimiser::Muon);
            network.learn(&lines, DROPOUT).unwrap();
            network.set_arithmetic(arithmetic);
            network.update(&ADAM).unwrap();
            let after = values(&network.state().unwrap().weights);
            after.iter().zip(values(model.weights())).map(|(after, before)| after - before).collect()
        };
        let error = relative_error(&change(Arithmetic::Int16), &change(Arithmetic::Float32));
        assert!(error > 0.0 && error < 0.02, "{set}: {error}");
    }
}

#[test]
fn threads_that_help_a_lane_change_no_bit() {
    let model = model(LARGER);
    let lines = lines(&model, &[2500]);
    for arithmetic in [Arithmetic::Float32, Arithmetic::Int16] {
        let trained = |threads| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                let mut network = network(&model, threads);
                network.set_optimiser(Optimiser::Muon);
                network.set_arithmetic(arithmetic);
                for step in 1..=2 {
                    network.learn(&lines, DROPOUT).unwrap();
                    network.update(&AdamW { step, ..ADAM }).unwrap();
                }
                values(&network.state().unwrap().weights)
            })
        };
        assert!(trained(1) == trained(7), "{arithmetic}");
    }
}

#[test]
fn an_int8_model_has_the_same_sums_on_every_instruction_set() {
    for spec in NETWORKS.iter().chain(&[LARGER]) {
        let model = conformance::to_int8(&model(spec)).unwrap();
        let lines = lines(&model, &[95, 3, 40]);
        // Portable code multiplies the levels as floats, and the faster sets as whole numbers.
        let load = |set| Network::new(&model, Cpu::lanes(set, 1)).unwrap();
        let sets = InstructionSet::available();
        for &set in &sets {
            conformance::compare_reading(&model, &lines, &mut load(set), &mut load(sets[sets.len() - 1])).unwrap();
        }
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

    let error = network(&model, 1).learn(&[Line { labels: vec![1; 5], ..line }], DROPOUT).unwrap_err();
    assert!(error.to_string().contains("needs 9 steps, has 7"));
}

#[test]
fn a_line_gives_the_same_bits_in_any_batch() {
    for model in NETWORKS.map(model) {
        let lines = lines(&model, &[50, 1, 23, 37, 8, 64, 31, 12, 45, 19, 27]);
        for precision in [Precision::Float, Precision::Int8] {
            let model = NetworkFile::from_bytes(&model.to_bytes(precision).unwrap()).unwrap();
            for set in InstructionSet::available() {
                let mut network = Network::new(&model, Cpu::lanes(set, 1)).unwrap();
                let together = network.read(&lines).unwrap();
                for (line, together) in lines.chunks(1).zip(together) {
                    assert_eq!(network.read(line).unwrap(), [together], "{} on {set}", model.spec());
                }
            }
        }
    }
}

#[test]
fn a_batch_too_wide_for_one_pass_sums_its_lines() {
    let model = model(NETWORKS[1]);
    let lines = lines(&model, &[600; 30]);
    let gradient = |batch_size: usize| {
        let mut network = network(&model, 1);
        for batch in lines.chunks(batch_size) {
            network.learn(batch, DROPOUT).unwrap();
        }
        let (_loss, gradient) = network.gradient().unwrap();
        values(&gradient)
    };
    assert_close(&gradient(30), &gradient(1), "gradient");
}

#[test]
fn updates_follow_adamw() {
    for set in InstructionSet::available() {
        let mut model = model(NETWORKS[1]);
        let lines = lines(&model, &[20, 13, 9]);
        let mut network = Network::new(&model, Cpu::lanes(set, 2)).unwrap();
        let mut weights = values(model.weights());
        let mut means = vec![0.0; weights.len()];
        let mut squares = vec![0.0; weights.len()];
        for (step, max_norm) in [(1, 0.1), (2, 1000.0), (3, 0.1)] {
            let (_loss, gradient) = reference::gradient(&model, &lines, DROPOUT).unwrap();
            let gradient = values(&gradient);
            let norm = 0.25 * gradient.iter().map(|g| g * g).sum::<f64>().sqrt();
            for (index, weight) in weights.iter_mut().enumerate() {
                let g = 0.25 * gradient[index] * (max_norm / norm).min(1.0);
                means[index] = 0.9 * means[index] + 0.1 * g;
                squares[index] = 0.98 * squares[index] + 0.02 * g * g;
                let m = means[index] / (1.0 - 0.9f64.powi(step));
                let v = squares[index] / (1.0 - 0.98f64.powi(step));
                *weight -= 0.01 * (0.5 * *weight + m / (v.sqrt() + 1e-3));
            }
            network.learn(&lines, DROPOUT).unwrap();
            network.update(&AdamW { step: step as u64, max_norm: max_norm as f32, ..ADAM }).unwrap();
            let outcome = network.outcomes().unwrap()[0];
            assert_close(&[f64::from(outcome.gradient_norm)], &[norm], "norm");
            model = model.trained(network.state().unwrap().weights, 0).unwrap();
            assert_close(&values(model.weights()), &weights, "weights");
        }
    }
}

#[test]
fn the_updates_of_both_optimisers_match_the_reference() {
    // The last network has matrices of several bands, whose rows are not whole vectors.
    for spec in NETWORKS[1..].iter().chain(&["[1,2,0,1 S2,1 Ct3,1,53 Lfx101 O1c#]"]) {
        let model = model(spec);
        let lines = lines(&model, &[20, 13, 9]);
        for set in InstructionSet::available() {
            for optimiser in [Optimiser::Muon, Optimiser::AdamW] {
                let mut network = Network::new(&model, Cpu::lanes(set, 2)).unwrap();
                conformance::check_updates(&model, &lines, optimiser, 3, &mut network)
                    .unwrap_or_else(|error| panic!("{set}: {error}"));
            }
        }
    }
}

#[test]
fn a_gradient_that_is_not_a_number_never_reaches_the_weights() {
    let cases =
        [Optimiser::Muon, Optimiser::AdamW].map(|rule| [(rule, Arithmetic::Float32), (rule, Arithmetic::Int16)]);
    for (optimiser, arithmetic) in cases.concat() {
        let model = model(NETWORKS[5]);
        let mut network = network(&model, 2);
        network.set_arithmetic(arithmetic);
        network.set_optimiser(optimiser);
        let mut lines = lines(&model, &[12, 12]);
        lines[1].pixels[20] = f32::NAN;
        network.learn(&lines, DROPOUT).unwrap();
        network.update(&ADAM).unwrap();
        assert_eq!(values(&network.state().unwrap().weights), values(model.weights()));

        network.learn(&lines[..1], DROPOUT).unwrap();
        network.update(&ADAM).unwrap();
        let outcomes = network.outcomes().unwrap();
        let is_finite: Vec<bool> = outcomes.iter().map(|outcome| outcome.gradient_norm.is_finite()).collect();
        assert_eq!(is_finite, [false, true]);
        assert!(values(&network.state().unwrap().weights).iter().all(|weight| weight.is_finite()));
    }
}

#[test]
fn a_sound_gradient_is_refused_if_its_loss_is_not_finite() {
    let model = model(NETWORKS[5]);
    let mut network = network(&model, 2);
    network.learn(&lines(&model, &[12, 12]), DROPOUT).unwrap();
    // The loss is the only part that has a single value.
    let mut spoil_loss = |part: &mut [f32]| {
        if let [loss] = part {
            *loss = f32::INFINITY;
        }
    };
    network.change_gradient(&mut spoil_loss).unwrap();
    network.update(&ADAM).unwrap();
    assert!(network.outcomes().unwrap()[0].gradient_norm.is_finite());
    assert_eq!(values(&network.state().unwrap().weights), values(model.weights()));
}
