//! Compiles the kernels' programs, and keeps the results on disk so that later runs start at once.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::ffi::CStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use atomic_write_file::AtomicWriteFile;
use cl3::device::{CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_FMA};
use cl3::error_codes::error_text;
use cl3::program::{self as cl, CL_PROGRAM_BINARIES, CL_PROGRAM_BUILD_LOG};
use ocrtrain_gpu::driver::Program;
use ocrtrain_nn::{Error, Result};

use crate::handle::{Owned, Returned, check};
use crate::inventory::{Card, Description};

/// How much of a compiler's log goes into an error, in characters.
const LOG_LENGTH: usize = 1000;

pub(crate) struct Programs {
    card: Card,
    options: &'static CStr,
    /// The device and its driver, on which a compiled program depends.
    compiler: String,
    cache: Option<PathBuf>,
    built: Mutex<HashMap<Program, Arc<Owned>>>,
}

impl Programs {
    pub fn new(card: Card, description: &Description, cache: Option<&Path>) -> Result<Self> {
        // Warnings are turned off, because some drivers print them.
        let has_fma = card.number(CL_DEVICE_SINGLE_FP_CONFIG)? & CL_FP_FMA != 0;
        Ok(Self {
            card,
            options: if has_fma { c"-cl-std=CL1.2 -w -D HAS_FMA" } else { c"-cl-std=CL1.2 -w" },
            compiler: format!("{}; {}", description.name, description.driver),
            cache: cache.map(Path::to_owned),
            built: Mutex::default(),
        })
    }

    /// Returns a program from memory, from the cache folder, or else by compiling it. `device` is the name for errors.
    pub fn get(&self, program: Program, context: &Owned, device: &str) -> Result<Arc<Owned>> {
        let mut built = self.built.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = built.get(&program) {
            return Ok(known.clone());
        }
        let source = program.source();
        let key = format!("{}; {:?}; source {:08x}\n", self.compiler, self.options, crc32fast::hash(source.as_bytes()));
        let file_name = format!("{:08x}.opencl", crc32fast::hash(key.as_bytes()));
        let file = self.cache.as_ref().map(|folder| folder.join(file_name));
        let handle = match file.as_ref().and_then(|file| self.load(file, &key, context)) {
            Some(cached) => cached,
            None => {
                let compiled = self.compile(&source, context, device)?;
                if let Some(file) = &file {
                    // If the cache cannot be written, only time is lost.
                    let _ = save(file, &key, &compiled);
                }
                compiled
            }
        };
        let handle = Arc::new(handle);
        built.insert(program, handle.clone());
        Ok(handle)
    }

    fn build(&self, program: &Owned) -> Returned<()> {
        cl::build_program(program.raw, &[self.card.device], self.options, None, std::ptr::null_mut())
    }

    fn compile(&self, source: &str, context: &Owned, device: &str) -> Result<Owned> {
        let created = check(cl::create_program_with_source(context.raw, &[source]), "loading the kernels", device)?;
        // SAFETY: the program is new.
        let program = unsafe { Owned::new(created, cl::release_program) };
        let Err(code) = self.build(&program) else { return Ok(program) };
        let log = self.build_log(&program);
        Err(Error::Device(format!(
            "compiling the kernels on {device} failed with {} (the compiler said: {log}); update its OpenCL driver, or \
             use another --device",
            error_text(code)
        )))
    }

    /// The start of the compiler's log, on one line.
    fn build_log(&self, program: &Owned) -> String {
        let log = cl::get_program_build_info(program.raw, self.card.device, CL_PROGRAM_BUILD_LOG);
        let log = log.map(String::from).unwrap_or_default();
        let one_line = log.lines().collect::<Vec<_>>().join(" / ");
        one_line.chars().take(LOG_LENGTH).collect()
    }

    /// Loads a compiled program. Its file holds a checksum of the rest, then the key, and then the driver's binary.
    fn load(&self, file: &Path, key: &str, context: &Owned) -> Option<Owned> {
        let bytes = fs::read(file).ok()?;
        let (checksum, rest) = bytes.split_first_chunk()?;
        // A driver may crash on a damaged binary.
        if crc32fast::hash(rest) != u32::from_le_bytes(*checksum) {
            return None;
        }
        let binary = rest.strip_prefix(key.as_bytes())?;
        // SAFETY: the device belongs to the context, and the program is new.
        let program = unsafe {
            let created = cl::create_program_with_binary(context.raw, &[self.card.device], &[binary]).ok()?;
            Owned::new(created, cl::release_program)
        };
        self.build(&program).ok()?;
        Some(program)
    }
}

/// Writes the file that [`Programs::load`] reads. It returns `None` if that cannot be done.
fn save(file: &Path, key: &str, program: &Owned) -> Option<()> {
    let binaries = cl::get_program_info(program.raw, CL_PROGRAM_BINARIES).ok()?.to_vec_vec_uchar();
    let binary = binaries.first()?;
    if binary.is_empty() {
        return None;
    }
    let rest = [key.as_bytes(), binary].concat();
    let checksum = crc32fast::hash(&rest);
    fs::create_dir_all(file.parent()?).ok()?;
    let mut writer = AtomicWriteFile::open(file).ok()?;
    writer.write_all(&checksum.to_le_bytes()).ok()?;
    writer.write_all(&rest).ok()?;
    writer.commit().ok()
}
