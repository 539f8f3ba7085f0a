//! Compresses the PTX, which as text would be one of the largest parts of the program.

use std::path::PathBuf;
use std::{env, fs, io};

use ruzstd::encoding::{CompressionLevel, compress_to_vec};

const PTX: &str = "kernels/kernels.ptx";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={PTX}");
    let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(folder.join("kernels.ptx.zst"), compress_to_vec(&fs::read(PTX)?[..], CompressionLevel::Fastest))
}
