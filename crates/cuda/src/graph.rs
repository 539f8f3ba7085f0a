//! A CUDA graph that launches one kernel several times in a row, for less than the cost of that many launches.
#![allow(unsafe_code)]

use std::sync::Arc;

use ocrtrain_nn::Result;

use crate::api::{Handle, KernelNode};
use crate::context::{Context, Stream};

/// The launches in a chain.
pub(crate) const LINKS: usize = 16;

/// It is built once for each kernel. Its launches get new arguments and grids for each use, since every batch has
/// another shape.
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
        let (api, doing) = (context.api, "building a graph");
        // SAFETY: each call writes one handle. The driver copies the arguments, and reads at most one node to follow.
        unsafe {
            let graph = context.create(doing, |graph| (api.cuGraphCreate)(graph, 0))?;
            let mut chain = Self { context: context.clone(), graph, nodes: Vec::new(), executable: None };
            for _ in 0..LINKS {
                let (after, count) = chain.nodes.last().map_or((std::ptr::null(), 0), |last| (&raw const *last, 1));
                let node =
                    context.create(doing, |node| (api.cuGraphAddKernelNode)(node, graph, after, count, launch))?;
                chain.nodes.push(node);
            }
            chain.executable = Some(context.create(doing, |made| (api.cuGraphInstantiateWithFlags)(made, graph, 0))?);
            Ok(chain)
        }
    }

    /// Changes one launch for later uses of the chain. Uses that are already queued keep what they had.
    ///
    /// # Safety
    /// As for [`new`](Self::new).
    pub unsafe fn set(&self, link: usize, launch: &KernelNode) -> Result<()> {
        // SAFETY: the node belongs to the graph, and the driver copies the arguments.
        self.context.call("updating a graph", || unsafe {
            (self.context.api.cuGraphExecKernelNodeSetParams)(
                self.executable.unwrap_or_default(),
                self.nodes[link],
                launch,
            )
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
        // SAFETY: we own both.
        self.context.release(|| unsafe {
            if let Some(executable) = self.executable {
                (api.cuGraphExecDestroy)(executable);
            }
            (api.cuGraphDestroy)(self.graph)
        });
    }
}
