//! The driver's functions that launch kernels: plainly, cooperatively and in graphs.
#![allow(unsafe_code, non_snake_case, clippy::too_many_arguments)]

use crate::api::{MACHINE, SUCCESS, Status, export, give, on_gpu, on_stream, require};
use crate::execute::Launch;
use crate::machine::{BLOCKS_AT_ONCE, multiprocessors};
use crate::{log, setting};

const SHARED_BYTES: usize = 48 << 10;

/// `CUDA_KERNEL_NODE_PARAMS_v1`, which also serves for the arguments of a launch.
#[repr(C)]
struct Request {
    function: usize,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    arguments: *const *const u8,
}

impl Request {
    /// Copies the arguments, and returns them with the number of the kernel.
    fn capture(&self, is_cooperative: bool) -> (usize, Launch) {
        assert!(self.grid[1..] == [1, 1] && self.block[1..] == [1, 1], "a launch has several dimensions");
        let kernel = MACHINE.lock().unwrap().kernels[self.function - 1].1.clone();
        // SAFETY: there is a pointer for each parameter, to as many bytes as it takes.
        let copy = |(index, &size)| unsafe { std::slice::from_raw_parts(*self.arguments.add(index), size) }.to_vec();
        let launch = Launch {
            blocks: self.grid[0],
            threads: self.block[0],
            shared_bytes: self.shared_bytes as usize,
            parameters: kernel.parameter_sizes.iter().enumerate().map(copy).collect(),
            is_cooperative,
        };
        (self.function - 1, launch)
    }
}

/// Queues one launch, or all of a graph.
fn queue(stream: usize, launches: Vec<(usize, Launch)>) -> Status {
    let mut machine = MACHINE.lock().unwrap();
    machine.launches += 1;
    let is_last = setting("lose_after") == Some(machine.launches);
    let is_graph = launches.len() > 1;
    log(&format!("launch {}", if is_graph { "graph" } else { &machine.kernels[launches[0].0].1.name }));
    drop(machine);
    on_stream(stream, move |machine, gpu| {
        require(!is_last, "the GPU has fallen off the bus")?;
        for (number, launch) in launches {
            let (owner, kernel) = machine.kernels[number].clone();
            let shared_bytes = kernel.shared.iter().flatten().sum::<usize>() + launch.shared_bytes;
            let most_blocks = if launch.is_cooperative { BLOCKS_AT_ONCE * multiprocessors() } else { usize::MAX };
            let fits = (1..=most_blocks).contains(&(launch.blocks as usize)) && shared_bytes <= SHARED_BYTES;
            // OpenCL requires exactly the threads that a kernel was compiled for.
            require(fits && Some(launch.threads) == kernel.max_threads && owner == gpu, "an impossible launch")?;
            machine.run(gpu, &kernel, &launch, is_graph)?;
        }
        Ok(())
    })
}

fn new_graph(handle: &mut usize, launches: Vec<(usize, Launch)>) -> Status {
    on_gpu(|machine, _| {
        machine.graphs.push(launches);
        *handle = machine.graphs.len();
        Ok(())
    })
}

export! {
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: &mut i32, _function: usize, _threads: i32, _shared: usize) {
        give(blocks, BLOCKS_AT_ONCE as i32)
    }

    fn cuLaunchKernel(
        function: usize,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        shared_bytes: u32,
        stream: usize,
        arguments: *const *const u8,
        _extra: usize,
    ) {
        let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
        queue(stream, vec![Request { function, grid, block, shared_bytes, arguments }.capture(false)])
    }

    fn cuLaunchCooperativeKernel(
        function: usize,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        shared_bytes: u32,
        stream: usize,
        arguments: *const *const u8,
    ) {
        let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
        queue(stream, vec![Request { function, grid, block, shared_bytes, arguments }.capture(true)])
    }

    fn cuGraphCreate(graph: &mut usize, _flags: u32) {
        new_graph(graph, Vec::new())
    }

    fn cuGraphAddKernelNode(node: &mut usize, graph: usize, after: Option<&usize>, count: usize, request: &Request) {
        let launch = request.capture(false);
        on_gpu(|machine, _| {
            let nodes = &mut machine.graphs[graph - 1];
            let last = Some(nodes.len()).filter(|&last| last > 0);
            require(after.copied() == last && count == last.iter().count(), "race: a graph is not one chain")?;
            nodes.push(launch);
            *node = nodes.len();
            Ok(())
        })
    }

    fn cuGraphInstantiateWithFlags(executable: &mut usize, graph: usize, _flags: u64) {
        let launches = MACHINE.lock().unwrap().graphs[graph - 1].clone();
        new_graph(executable, launches)
    }

    fn cuGraphExecKernelNodeSetParams(executable: usize, node: usize, request: &Request) {
        MACHINE.lock().unwrap().graphs[executable - 1][node - 1] = request.capture(false);
        SUCCESS
    }

    fn cuGraphLaunch(executable: usize, stream: usize) {
        let launches = MACHINE.lock().unwrap().graphs[executable - 1].clone();
        queue(stream, launches)
    }

    fn cuGraphDestroy(_graph: usize) {
        SUCCESS
    }

    fn cuGraphExecDestroy(_executable: usize) {
        SUCCESS
    }
}
