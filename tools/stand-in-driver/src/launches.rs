//! The driver's functions that launch kernels: plainly, cooperatively and in graphs.
#![allow(unsafe_code, non_snake_case, clippy::too_many_arguments)]

use crate::calls::{MACHINE, SUCCESS, Status, export, on_gpu, on_stream, write_out};
use crate::execute::Launch;
use crate::fault::require;
use crate::machine::{KernelLaunch, LoadedKernel, blocks_at_once, multiprocessors};
use crate::settings::{log, setting};

/// The most shared memory that a block may have.
const SHARED_BYTES: usize = 48 << 10;

/// The start of the driver's `CUDA_KERNEL_NODE_PARAMS_v1`. It also holds the arguments of a direct launch.
#[repr(C)]
struct Request {
    function: usize,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    arguments: *const *const u8,
}

impl Request {
    /// Makes a plain launch, with a copy of the arguments.
    fn capture(&self) -> KernelLaunch {
        assert!(self.grid[1..] == [1, 1] && self.block[1..] == [1, 1], "a launch has several dimensions");
        let number = self.function - 1;
        let kernel = MACHINE.lock().unwrap().kernels[number].kernel.clone();
        let mut parameters = Vec::new();
        for (index, &size) in kernel.parameter_sizes.iter().enumerate() {
            // SAFETY: there is a pointer for each parameter, to as many bytes as it takes.
            let bytes = unsafe { std::slice::from_raw_parts(*self.arguments.add(index), size) };
            parameters.push(bytes.to_vec());
        }
        let launch = Launch {
            blocks: self.grid[0],
            threads: self.block[0],
            shared_bytes: self.shared_bytes as usize,
            parameters,
            is_cooperative: false,
        };
        KernelLaunch { kernel: number, launch }
    }
}

/// Queues one launch, or all those of a graph.
fn queue(stream: usize, launches: Vec<KernelLaunch>) -> Status {
    let mut machine = MACHINE.lock().unwrap();
    machine.launches += 1;
    let loses_gpu = setting("lose_after") == Some(machine.launches);
    let is_graph = launches.len() > 1;
    let name = if is_graph { "graph" } else { &machine.kernels[launches[0].kernel].kernel.name };
    log(&format!("launch {name}"));
    drop(machine);
    on_stream(stream, move |machine, gpu| {
        require(!loses_gpu, "the GPU has fallen off the bus")?;
        for KernelLaunch { kernel, launch } in launches {
            let LoadedKernel { gpu: owner, kernel } = machine.kernels[kernel].clone();
            let shared_bytes = kernel.shared.iter().flatten().sum::<usize>() + launch.shared_bytes;
            let running = blocks_at_once(&kernel, launch.shared_bytes) * multiprocessors();
            let most_blocks = if launch.is_cooperative { running } else { usize::MAX };
            let fits = (1..=most_blocks).contains(&(launch.blocks as usize)) && shared_bytes <= SHARED_BYTES;
            // OpenCL requires exactly the threads that a kernel was compiled for.
            require(fits && Some(launch.threads) == kernel.max_threads && owner == gpu, "an impossible launch")?;
            machine.run(gpu, &kernel, &launch, is_graph)?;
        }
        Ok(())
    })
}

fn new_graph(handle: &mut usize, launches: Vec<KernelLaunch>) -> Status {
    on_gpu(|machine, _| {
        machine.graphs.push(launches);
        *handle = machine.graphs.len();
        Ok(())
    })
}

export! {
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: &mut i32, function: usize, _threads: i32, shared: usize) {
        write_out(blocks, blocks_at_once(&MACHINE.lock().unwrap().kernels[function - 1].kernel, shared) as i32)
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
        let grid = [grid_x, grid_y, grid_z];
        let block = [block_x, block_y, block_z];
        queue(stream, vec![Request { function, grid, block, shared_bytes, arguments }.capture()])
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
        let grid = [grid_x, grid_y, grid_z];
        let block = [block_x, block_y, block_z];
        let mut captured = Request { function, grid, block, shared_bytes, arguments }.capture();
        captured.launch.is_cooperative = true;
        queue(stream, vec![captured])
    }

    fn cuGraphCreate(graph: &mut usize, _flags: u32) {
        new_graph(graph, Vec::new())
    }

    fn cuGraphAddKernelNode(node: &mut usize, graph: usize, after: Option<&usize>, count: usize, request: &Request) {
        let launch = request.capture();
        on_gpu(|machine, _| {
            let nodes = &mut machine.graphs[graph - 1];
            // A node's handle is its index plus 1, so that of the last node is the number of nodes.
            let follows_the_last = if nodes.is_empty() {
                count == 0 && after.is_none()
            } else {
                count == 1 && after == Some(&nodes.len())
            };
            require(follows_the_last, "race: a graph is not one chain")?;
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
        let launch = request.capture();
        MACHINE.lock().unwrap().graphs[executable - 1][node - 1] = launch;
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
