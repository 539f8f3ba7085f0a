//! The functions of NVIDIA's driver that we call. All of them exist in the oldest driver that we support.
//!
//! We bind them ourselves because the order in which libraries are tried matters, and binding crates fix that order.
#![allow(unsafe_code, non_snake_case)]

use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;

use libloading::Library;
use ocrtrain_nn::{Error, Result};

/// The versioned name comes first. The plain one is often a toolkit's stub, which is only for linking.
const NAMES: &[&str] = if cfg!(windows) { &["nvcuda.dll"] } else { &["libcuda.so.1", "libcuda.so"] };
/// The CUDA version of the compiler that made our PTX. Driver 520 is the first that supports it.
const OLDEST_VERSION: i32 = 11_080;

pub(crate) type Status = u32;
pub(crate) const SUCCESS: Status = 0;
pub(crate) const OUT_OF_MEMORY: Status = 2;
const STUB_LIBRARY: Status = 34;
const NO_DEVICE: Status = 100;

/// An opaque handle from the driver or from cuBLAS.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Handle(*mut c_void);

impl Default for Handle {
    fn default() -> Self {
        Self(std::ptr::null_mut())
    }
}

// SAFETY: we never dereference a handle, and the functions that take one may be called from any thread.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

/// The driver's `CUDA_KERNEL_NODE_PARAMS_v1`, which describes one launch.
#[repr(C)]
pub(crate) struct KernelNode {
    pub function: Handle,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub arguments: *mut *mut c_void,
    pub extra: *mut *mut c_void,
}

/// Declares a structure with a pointer to each of some functions of a library, all of which return a status.
macro_rules! functions {
    ($table:ident { $(fn $name:ident($($parameter:ty),* $(,)?);)* }) => {
        pub(crate) struct $table {
            $(pub $name: unsafe extern "system" fn($($parameter),*) -> $crate::api::Status,)*
        }

        impl $table {
            /// Finds every function. The error is the name of the first one that the library lacks.
            ///
            /// # Safety
            /// The library must be the one whose functions are declared.
            unsafe fn bind(library: &'static libloading::Library) -> std::result::Result<Self, &'static str> {
                // SAFETY: the caller vouches for the signatures, and the library is never unloaded.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name)).map_err(|_| stringify!($name))?,)* }) }
            }
        }
    };
}
pub(crate) use functions;

functions!(VersionApi {
    fn cuDriverGetVersion(*mut i32);
});

functions!(Api {
    fn cuInit(u32);
    fn cuGetErrorName(Status, *mut *const c_char);
    fn cuDeviceGetCount(*mut i32);
    fn cuDeviceGet(*mut i32, i32);
    fn cuDeviceGetName(*mut c_char, i32, i32);
    fn cuDeviceGetUuid_v2(*mut [u8; 16], i32);
    fn cuDeviceTotalMem_v2(*mut usize, i32);
    fn cuDeviceGetAttribute(*mut i32, u32, i32);

    fn cuDevicePrimaryCtxRetain(*mut Handle, i32);
    fn cuDevicePrimaryCtxRelease_v2(i32);
    fn cuCtxSetCurrent(Handle);
    fn cuCtxSynchronize();

    fn cuModuleLoadDataEx(*mut Handle, *const c_char, u32, *mut u32, *mut *mut c_void);
    fn cuModuleUnload(Handle);
    fn cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(*mut i32, Handle, i32, usize);
    fn cuLaunchKernel(Handle, u32, u32, u32, u32, u32, u32, u32, Handle, *mut *mut c_void, *mut *mut c_void);
    fn cuLaunchCooperativeKernel(Handle, u32, u32, u32, u32, u32, u32, u32, Handle, *mut *mut c_void);

    fn cuMemGetInfo_v2(*mut usize, *mut usize);
    fn cuMemAlloc_v2(*mut u64, usize);
    fn cuMemFree_v2(u64);
    fn cuMemHostAlloc(*mut *mut f32, usize, u32);
    fn cuMemFreeHost(*mut f32);
    fn cuMemsetD32Async(u64, u32, usize, Handle);
    fn cuMemcpyHtoDAsync_v2(u64, *const f32, usize, Handle);
    fn cuMemcpyDtoHAsync_v2(*mut f32, u64, usize, Handle);
    fn cuMemcpyPeerAsync(u64, Handle, u64, Handle, usize, Handle);

    fn cuStreamCreate(*mut Handle, u32);
    fn cuStreamDestroy_v2(Handle);
    fn cuStreamWaitEvent(Handle, Handle, u32);
    fn cuEventCreate(*mut Handle, u32);
    fn cuEventDestroy_v2(Handle);
    fn cuEventRecord(Handle, Handle);
    fn cuEventSynchronize(Handle);
    fn cuEventElapsedTime(*mut f32, Handle, Handle);

    fn cuGraphCreate(*mut Handle, u32);
    fn cuGraphDestroy(Handle);
    fn cuGraphAddKernelNode(*mut Handle, Handle, *const Handle, usize, *const KernelNode);
    fn cuGraphInstantiateWithFlags(*mut Handle, Handle, u64);
    fn cuGraphExecDestroy(Handle);
    fn cuGraphExecKernelNodeSetParams(Handle, Handle, *const KernelNode);
    fn cuGraphLaunch(Handle, Handle);
});

impl Api {
    /// Turns a status into a result. `doing` says what failed, as in "counting GPUs".
    pub fn check(&self, status: Status, doing: &str) -> Result<()> {
        if status == SUCCESS {
            return Ok(());
        }
        let mut name = std::ptr::null();
        // SAFETY: the driver leaves `name` null, or points it at a static string.
        let name = unsafe {
            (self.cuGetErrorName)(status, &raw mut name);
            if name.is_null() { c"an unknown error" } else { CStr::from_ptr(name) }
        };
        Err(Error::Device(format!("{doing} failed with {}", name.to_string_lossy())))
    }

    /// Makes a call that writes a value through a pointer, and returns that value.
    pub fn fetch<T: Default>(&self, doing: &str, call: impl FnOnce(*mut T) -> Status) -> Result<T> {
        let mut value = T::default();
        self.check(call(&raw mut value), doing)?;
        Ok(value)
    }
}

/// The driver, once it has been loaded and initialised.
pub(crate) struct LoadedDriver {
    pub api: Api,
    /// The newest CUDA version that it supports, such as `12.4`.
    pub version: String,
}

/// Initialises the driver, which is loaded once for the whole process. An error gives the cause and the remedy.
pub(crate) fn start() -> Result<&'static LoadedDriver> {
    static DRIVER: OnceLock<std::result::Result<LoadedDriver, String>> = OnceLock::new();
    let driver = DRIVER.get_or_init(load).as_ref().map_err(|cause| Error::Device(cause.clone()))?;
    // SAFETY: it takes no pointers, and may be called again.
    let status = unsafe { (driver.api.cuInit)(0) };
    if status == NO_DEVICE {
        return Err(no_gpu());
    }
    match driver.api.check(status, "starting the NVIDIA driver") {
        Ok(()) => Ok(driver),
        Err(error) => Err(Error::Device(format!(
            "{error}; check that nvidia-smi works, and reboot if the driver was just updated"
        ))),
    }
}

fn load() -> std::result::Result<LoadedDriver, String> {
    let absent = "no NVIDIA driver is installed (a GPU needs version 520 or later)";
    let incomplete = |name| format!("the NVIDIA driver lacks {name}; install version 520 or later");
    // SAFETY: this runs the library's initialisers, which we must trust.
    let library = NAMES.iter().find_map(|&name| unsafe { Library::new(name) }.ok()).ok_or(absent)?;
    let library = Box::leak(Box::new(library));

    // The version is read first, because an old driver lacks some of the other functions.
    // SAFETY: it is NVIDIA's driver.
    let version_api = unsafe { VersionApi::bind(library) }.map_err(incomplete)?;
    let mut version = 0;
    // SAFETY: it writes one integer.
    let status = unsafe { (version_api.cuDriverGetVersion)(&raw mut version) };
    if status == STUB_LIBRARY {
        return Err(format!("{absent}: the libcuda that was found is only the CUDA toolkit's stub"));
    }
    let version_name = format!("{}.{}", version / 1000, version % 1000 / 10);
    if version < OLDEST_VERSION {
        return Err(format!(
            "the NVIDIA driver supports only CUDA {version_name}, and 11.8 is needed; install version 520 or later"
        ));
    }
    // SAFETY: it is NVIDIA's driver.
    let api = unsafe { Api::bind(library) }.map_err(incomplete)?;
    Ok(LoadedDriver { api, version: version_name })
}

pub(crate) fn no_gpu() -> Error {
    Error::Device(match std::env::var("CUDA_VISIBLE_DEVICES") {
        Ok(visible) => {
            format!("the NVIDIA driver finds no GPU with CUDA_VISIBLE_DEVICES={visible:?}; change or unset it")
        }
        Err(_) => {
            "the NVIDIA driver finds no GPU; check nvidia-smi, and that a container was started with --gpus".into()
        }
    })
}
