//! Counts the things that decide the speed on a real GPU: blocks, barriers, loads, launches and waits.

use ocrtrain_cuda::PTX;

use crate::{Machine, train};

/// Which parameters of an LSTM kernel point to weights: those of the whole model, and the packed recurrent ones.
const WEIGHT_PARAMETERS: [usize; 2] = [2, 3];
const SCRATCH_PARAMETER: usize = 9;

/// What one launch did.
#[derive(Debug)]
struct Launch {
    kernel: String,
    blocks: usize,
    barriers: usize,
    /// The words of weights that it read from global memory.
    weight_loads: usize,
    /// The words that it read of what one turn leaves for the next.
    operand_loads: usize,
}

/// The LSTM launches of the last training step in the log.
fn lstm_launches(machine: &Machine) -> Vec<Launch> {
    let log = machine.text("log");
    // A step runs from the last stem before its update to that update. If the network has no stem, it begins after the
    // backward pass of the check at the start.
    let before_update = log.rsplit("ran adamw").nth(1).unwrap();
    let step = before_update.rsplit("ran stem ").next().unwrap();
    let mut launches: Vec<Launch> = step.lines().filter_map(parse_lstm_launch).collect();
    let is_backward = |launch: &Launch| launch.kernel.ends_with("_backward");
    let end_of_check = launches.windows(2).rposition(|pair| is_backward(&pair[0]) && !is_backward(&pair[1]));
    launches.split_off(end_of_check.map_or(0, |last| last + 1))
}

/// Reads a row of the form `ran KERNEL blocks=N barriers=N loads=N,N,...`, if it is that of an LSTM kernel.
fn parse_lstm_launch(row: &str) -> Option<Launch> {
    let fields: Vec<&str> = row.strip_prefix("ran ")?.split(' ').collect();
    let [kernel, blocks, barriers, loads] = fields[..] else { return None };
    let loads: Vec<usize> = loads.strip_prefix("loads=")?.split(',').map(|count| count.parse().unwrap()).collect();
    if !kernel.starts_with("lstm_") || kernel == "lstm_pack" {
        return None;
    }
    let number = |field: &str| field.split_once('=').unwrap().1.parse().unwrap();
    Some(Launch {
        kernel: kernel.into(),
        blocks: number(blocks),
        barriers: number(barriers),
        weight_loads: WEIGHT_PARAMETERS.iter().map(|&parameter| loads[parameter]).sum(),
        operand_loads: loads[SCRATCH_PARAMETER],
    })
}

/// Trains for one step on a batch of equal lines, with the kernels that win the timing.
fn one_step(machine: &Machine, network: &str, batch_size: usize, width: u32) -> Vec<Launch> {
    let name = format!("{batch_size}-{width}");
    machine.pair(&format!("{name}/line"), (width, 36), "a");
    let flags = format!("--batch-size {batch_size} --max-lines {batch_size} --augment never --device cuda");
    // Muon's products would take the interpreter most of the time.
    let flags = format!("{flags} --optimiser adamw");
    let command = format!("OCRTRAIN_PROBE_SECONDS=900 train {name} --output {name}-run {flags} {network}");
    machine.on("gpus=1", command.trim_end()).ok();
    lstm_launches(machine)
}

#[test]
#[ignore = "times every variant of tesstrain's network in an interpreter, which takes about a minute"]
fn tesstrains_network_spreads_over_the_gpu_and_keeps_its_weights_there() {
    let machine = Machine::with_cublas();
    let short = one_step(&machine, "--preset tesstrain", 32, 6);
    let long = one_step(&machine, "--preset tesstrain", 32, 15);
    // Each of the four layers has one launch forward and one backward.
    assert_eq!((short.len(), long.len()), (8, 8), "{long:?}");
    assert!(long.iter().all(|launch| launch.blocks >= 32), "{long:?}");
    // The two layers of 96 units take three more steps on the longer lines.
    for index in [1, 2, 5, 6] {
        let short = &short[index];
        let long = &long[index];
        assert!(long.kernel.starts_with("lstm_resident_96"), "{long:?}");
        assert_eq!((long.barriers - short.barriers, long.weight_loads), (2 * 3, short.weight_loads));
    }
    // Along the columns, a block reads the 4 x 48 x 48 weights once for all twelve steps.
    for columns in [&long[0], &long[7]] {
        assert!(
            columns.weight_loads < 2 * columns.blocks * 4 * 48 * 48 && columns.barriers <= 1 + 2 * 12,
            "{columns:?}"
        );
    }
}

#[test]
#[ignore = "times every variant of a large layer in an interpreter, which takes about a minute"]
fn a_layer_of_384_units_spreads_over_the_gpu_in_a_small_batch() {
    let launches = one_step(&Machine::with_cublas(), "--net-spec [1,36,0,1Ct3,3,1Mp3,3S12,1Lfx384O1c1]", 8, 9);
    assert!(launches.len() >= 2 && launches.iter().all(|launch| launch.blocks >= 32), "{launches:?}");
}

/// Trains a single LSTM for one step with a pinned variant, on lines of these numbers of steps. Returns its forward
/// launch, which must be the only one.
fn pinned_launch(machine: &Machine, settings: &str, variant: &str, units: usize, steps: &[u32]) -> Launch {
    let name = format!("{variant}-{units}-{}-{}", settings.len(), steps.iter().sum::<u32>());
    for (index, &steps) in steps.iter().enumerate() {
        machine.pair(&format!("{name}/{index}"), (12 * steps, 12), "a");
    }
    let lines = steps.len();
    let network = format!("--net-spec [1,12,0,1Mp12,12Lfx{units}O1c1] --optimiser adamw --augment never");
    let flags = format!("--eval {name}/0.png --batch-size {lines} --max-lines {lines} --device cuda");
    let variables = format!("OCRTRAIN_PROBE_SECONDS=900 OCRTRAIN_LSTM={variant}");
    machine.on(settings, &format!("{variables} train {name} --output {name}-run {network} {flags}")).ok();
    let mut launches = lstm_launches(machine);
    assert_eq!(launches.len(), 2, "{launches:?}");
    launches.swap_remove(0)
}

#[test]
#[ignore = "runs a large layer in an interpreter, which takes about a minute"]
fn the_widest_stock_layer_takes_one_launch_on_an_rtx_3060_and_on_a_t4() {
    for card in ["multiprocessors=28,shared=99328", "multiprocessors=40,shared=65536"] {
        let launch =
            pinned_launch(&Machine::with_cublas(), &format!("gpus=1,{card}"), "wide_cooperative", 512, &[3, 3]);
        assert_eq!((launch.kernel.as_str(), launch.blocks), ("lstm_wide_cooperative", 64));
        // Two turns multiply, each for both lines at once. The third that is in shared memory is read only once.
        let reads_of_each_weight = launch.weight_loads as f64 / (4.0 * 512.0 * 512.0);
        assert!(reads_of_each_weight < 1.7, "{card}: {reads_of_each_weight}");
    }
}

#[test]
fn lines_that_have_ended_cost_nothing() {
    let machine = Machine::with_cublas();
    for (variant, per_thread) in [("cooperative", 1), ("wide_cooperative", 4)] {
        let operand_loads = |other_steps| {
            let steps = [vec![9; per_thread], vec![other_steps; per_thread]].concat();
            pinned_launch(&machine, "gpus=1", variant, 16, &steps).operand_loads
        };
        // Every turn but the first multiplies: 8 and 8 of them, or 8 and 2.
        assert_eq!(operand_loads(3) * 16, operand_loads(9) * 10, "{variant}");
    }
}

#[test]
fn both_directions_share_a_launch_whose_steps_load_no_weights() {
    let machine = Machine::with_cublas();
    let network = "--net-spec [1,36,0,1Ct3,3,1Mp3,3S12,1Lbx17O1c1]";
    let short = one_step(&machine, network, 3, 6);
    let long = one_step(&machine, network, 3, 36);
    assert!(long.iter().map(|launch| &launch.kernel).eq(["lstm_resident_32", "lstm_resident_32_backward"]), "{long:?}");
    for (short, long) in short.iter().zip(&long) {
        assert_eq!((long.blocks, long.barriers - short.barriers), (2 * 3, 2 * 10));
        assert!(long.weight_loads == short.weight_loads && long.weight_loads >= 6 * 4 * 32 * 32);
    }
}

#[test]
fn no_kernel_keeps_an_array_in_memory() {
    // `tools/ptx.py --check` shows that the assembler adds no spills of its own.
    assert!(PTX.contains(".entry lstm_resident_96(") && !PTX.contains(".local"));
}

#[test]
fn the_host_stays_a_round_ahead_and_sleeps_while_it_waits() {
    let machine = Machine::with_cublas();
    machine.on("gpus=1", &train("trained", 6, "--device cuda")).ok();
    // A continued run has no opening, in which each round would depend on the loss of the last.
    let flags = "--rehearsal 0 --augment never --batch-size 6 --max-lines 288 --checkpoint-every 1000000 --device cuda";
    machine.on("gpus=1", &format!("train gt --from trained --output out {flags}")).ok();
    let log = machine.text("log");
    let steps: Vec<&str> = log.split("launch adamw").collect();
    assert_eq!(steps.len(), 49);
    // The memory for copies has grown to its full size after three rounds of eight steps.
    for step in &steps[24..48] {
        let count = |event| step.matches(event).count();
        assert!((37..57).contains(&count("launch")) && count("allocate") == 0, "{step}");
        assert_eq!(count("wait"), count("wait asleep\n"), "{step}");
    }
    assert_eq!(steps[24..48].concat().matches("wait").count(), 3);
}
