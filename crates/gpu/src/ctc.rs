//! The launches behind the softmax and the two losses.

use ocrtrain_nn::Result;
use ocrtrain_nn::kernels::Layout;

use crate::arguments::arguments;
use crate::driver::{Driver, Kernel};
use crate::lane::Lane;
use crate::matrix::Matrix;

/// These two must match `ctc.c`.
const CTC_THREADS: usize = 128;
const ROW_THREADS: usize = 32;
/// The loss of a map is summed in up to this many parts, each by one thread.
const LOSS_PARTS: usize = 4096;
const SOFTMAX: Kernel = Kernel { threads: CTC_THREADS, ..Kernel::essential("softmax") };
const RECURSE: Kernel = Kernel { threads: CTC_THREADS, ..Kernel::essential("ctc_recurse") };
const GRADIENT: Kernel = Kernel { threads: ROW_THREADS, ..Kernel::essential("ctc_gradient") };

/// Makes the table that the kernels' `read_labels` takes. Also returns the number of forward and backward variables of
/// all lines together.
///
/// The table starts with three numbers for each line: how many states it has, where its states start in the table, and
/// where its variables start. The codes of each line's states follow.
fn label_table(labels: &[&[u32]], blank: u32, layout: &Layout) -> (Vec<u32>, usize) {
    let mut table = vec![0; 3 * labels.len()];
    let mut variables = 0;
    for (line, codes) in labels.iter().enumerate() {
        let states = 2 * codes.len() + 1;
        let entry = [states, table.len(), variables].map(|number| number as u32);
        table[3 * line..][..3].copy_from_slice(&entry);
        table.extend(codes.iter().flat_map(|&code| [blank, code]).chain([blank]));
        variables += 2 * layout.size(line).x * states;
    }
    (table, variables)
}

impl<D: Driver> Lane<D> {
    /// `probabilities` may be the same matrix as `logits`.
    pub(crate) fn run_softmax(&mut self, logits: &Matrix<D>, probabilities: &Matrix<D>) -> Result<()> {
        let log_totals = &mut self.scratch.log_totals;
        self.queue.resize(log_totals, logits.rows, 1)?;
        self.queue.launch(
            SOFTMAX,
            logits.rows.div_ceil(CTC_THREADS / ROW_THREADS),
            &arguments![logits, logits.rows, logits.columns, probabilities, &*log_totals],
        )
    }

    pub(crate) fn run_cross_entropy(
        &mut self,
        targets: &Matrix<D>,
        logits: &Matrix<D>,
        d_logits: &Matrix<D>,
    ) -> Result<()> {
        self.require_model()?;
        let Self { queue, scratch, pass_gradient, .. } = self;
        let count = logits.elements();
        let parts = count.min(LOSS_PARTS);
        queue.resize(&mut scratch.partial_sums, parts, 1)?;
        let losses = &scratch.partial_sums;
        queue.launch_elementwise(
            "cross_entropy",
            parts,
            &arguments![logits, targets, count, parts, d_logits, losses],
        )?;
        queue.add_parts(losses, 1, pass_gradient.view().skip(pass_gradient.elements() - 1))
    }

    pub(crate) fn run_ctc(
        &mut self,
        labels: &[&[u32]],
        blank: u32,
        layout: &Layout,
        logits: &Matrix<D>,
        d_logits: &Matrix<D>,
    ) -> Result<()> {
        self.require_model()?;
        self.run_softmax(logits, d_logits)?;
        let Self { queue, scratch, pass_gradient, .. } = self;
        let (table, variables) = label_table(labels, blank, layout);
        queue.resize(&mut scratch.recursion, variables, 1)?;
        queue.resize(&mut scratch.partial_sums, labels.len(), 1)?;
        let table = queue.table(table)?;
        let steps = queue.layout(layout)?;
        let variables = &scratch.recursion;
        let log_totals = &scratch.log_totals;
        let losses = &scratch.partial_sums;

        // Each line has one block for its forward recursion and one for its backward recursion.
        queue.launch(
            RECURSE,
            2 * labels.len(),
            &arguments![&steps, &table, variables, logits, log_totals, logits.columns, losses],
        )?;
        queue.launch(
            GRADIENT,
            logits.rows.div_ceil(GRADIENT.threads),
            &arguments![&steps, &table, variables, logits, log_totals, logits.columns, logits.rows, d_logits],
        )?;
        let loss = pass_gradient.view().skip(pass_gradient.elements() - 1);
        queue.add_parts(losses, 1, loss)
    }
}
