//! Finds every cuBLAS on this machine, without loading any. All are wanted, because a new release may no longer support
//! a card that an older one does.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The file names of cuBLAS, with the newest release first.
const NAMES: &[&str] = if cfg!(windows) {
    &["cublas64_13.dll", "cublas64_12.dll", "cublas64_11.dll"]
} else {
    &["libcublas.so.13", "libcublas.so.12", "libcublas.so.11", "libcublas.so"]
};

/// The cuBLAS libraries on the library path, in the usual places of the CUDA toolkit and of conda, and among the
/// packages that pip installed for any Python on `PATH`.
pub fn installed_cublas() -> Vec<PathBuf> {
    let mut seen = HashSet::new();
    let mut files = Vec::new();
    for folder in library_folders() {
        for name in NAMES {
            let file = folder.join(name);
            // Several names are often links to one file.
            if let Ok(target) = file.canonicalize()
                && seen.insert(target)
            {
                files.push(file);
            }
        }
    }
    files
}

/// The paths that a variable such as `PATH` lists.
fn listed_in(variable: &str) -> Vec<PathBuf> {
    let Some(list) = env::var_os(variable) else { return Vec::new() };
    // An empty entry would stand for the current folder, from which nothing should be loaded by accident.
    env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect()
}

/// What a folder holds, in order of name. A folder that cannot be read holds nothing.
fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The folders that may hold cuBLAS, in order of preference.
fn library_folders() -> Vec<PathBuf> {
    let mut folders = listed_in(if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" });
    for configuration in entries("/etc/ld.so.conf.d") {
        let text = fs::read_to_string(configuration).unwrap_or_default();
        folders.extend(text.lines().map(|row| PathBuf::from(row.trim())).filter(|path| path.is_absolute()));
    }
    let named_prefixes = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"].into_iter().flat_map(listed_in);
    let usual_prefixes = ["/usr/local/cuda", "/opt/cuda", "/usr"].map(PathBuf::from);
    for prefix in named_prefixes.chain(usual_prefixes) {
        folders.extend(["lib64", "lib", "bin", "bin/x64"].map(|folder| prefix.join(folder)));
    }
    for packages in python_package_folders() {
        for package in entries(packages.join("nvidia")) {
            folders.extend(["lib", "bin"].map(|folder| package.join(folder)));
        }
    }
    folders
}

/// The folders into which pip may have installed packages.
fn python_package_folders() -> Vec<PathBuf> {
    let mut prefixes = [listed_in("VIRTUAL_ENV"), listed_in("CONDA_PREFIX")].concat();
    prefixes.extend(listed_in("PATH").iter().filter_map(|programs| programs.parent()).map(Path::to_owned));
    if let Some(home) = env::home_dir() {
        prefixes.push(home.join(".local"));
    }

    let mut folders = listed_in("PYTHONPATH");
    for prefix in prefixes {
        // Unix has a folder for each version of Python, and Windows has only `Lib`.
        let mut pythons = entries(prefix.join("lib"));
        pythons.retain(|path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("python3")));
        pythons.push(prefix.join("Lib"));
        for python in pythons {
            folders.extend(["site-packages", "dist-packages"].map(|folder| python.join(folder)));
        }
    }
    folders
}
