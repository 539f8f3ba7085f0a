//! A CUDA graph that launches one kernel several times in a row, for less than the cost of that many launches.
#![allow(unsafe_code)]

use std::sync::Arc;

use ocrtrain_nn::Result;

use crate::api::{Handle, KernelNode};
use crate::context::Context;
use crate::stream::Stream;

/// The number of launches in a chain.
pub(crate) const CHAIN_LENGTH: usize = 16;

/// A graph of launches that each follow the one before. It is built once for each kernel. Every batch has another
/// shape, so the launches get new arguments and grids for each use.
pub(crate) struct Chain {
    context: Arc<Context>,
    graph: Handle,
    nodes: Vec<Handle>,
    executable: Option<Handle>,
}

impl Chain {
    /// # Safety
    /// `launch` must have a valid pointer for each of its kernel's parameters.
    pub unsafe fn new(context: &Arc<Context>, launch: &KernelNode) -> Result<Self> {
        let api = context.api;
        let doing = "building a graph";
        // SAFETY: each call writes one handle. The driver copies the arguments, and reads at most one node to follow.
        unsafe {
            let graph = context.create(doing, |graph| (api.cuGraphCreate)(graph, 0))?;
            let mut chain = Self { context: context.clone(), graph, nodes: Vec::new(), executable: None };
            for _ in 0..CHAIN_LENGTH {
                let (previous, count) = match chain.nodes.last() {
                    Some(last) => (std::ptr::from_ref(last), 1),
                    None => (std::ptr::null(), 0),
                };
                let add_node = |node| (api.cuGraphAddKernelNode)(node, graph, previous, count, launch);
                let node = context.create(doing, add_node)?;
                chain.nodes.push(node);
            }
            let instantiate = |executable| (api.cuGraphInstantiateWithFlags)(executable, graph, 0);
            chain.executable = Some(context.create(doing, instantiate)?);
            Ok(chain)
        }
    }

    /// Changes one launch for later uses of the chain. Uses that are already queued keep what they had.
    ///
    /// # Safety
    /// `launch` must have a valid pointer for each of its kernel's parameters.
    pub unsafe fn set(&self, link: usize, launch: &KernelNode) -> Result<()> {
        let executable = self.executable.unwrap_or_default();
        // SAFETY: the node belongs to the graph, and the driver copies the arguments.
        self.context.call("updating a graph", || unsafe {
            (self.context.api.cuGraphExecKernelNodeSetParams)(executable, self.nodes[link], launch)
        })
    }

    pub fn launch(&self, stream: &Stream) -> Result<()> {
        // SAFETY: both handles are alive.
        stream.call("computing", |api, stream| unsafe {
            (api.cuGraphLaunch)(self.executable.unwrap_or_default(), stream)
        })
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        let api = self.context.api;
        // SAFETY: we own both the graph and its executable form.
        self.context.release(|| unsafe {
            if let Some(executable) = self.executable {
                (api.cuGraphExecDestroy)(executable);
            }
            (api.cuGraphDestroy)(self.graph)
        });
    }
}
