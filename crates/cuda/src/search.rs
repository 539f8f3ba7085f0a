//! Finds every cuBLAS on this machine, without loading any. A newer one may have dropped a card that an older one drives.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The newest is first.
const NAMES: &[&str] = if cfg!(windows) {
    &["cublas64_13.dll", "cublas64_12.dll", "cublas64_11.dll"]
} else {
    &["libcublas.so.13", "libcublas.so.12", "libcublas.so.11", "libcublas.so"]
};

/// The cuBLAS libraries on the library path, in the usual places of the CUDA toolkit and of conda, and among the packages
/// that pip installed for any Python on `PATH`.
pub fn installed_cublas() -> Vec<PathBuf> {
    let mut seen = HashSet::new();
    let files = folders().into_iter().flat_map(|folder| NAMES.iter().map(move |name| folder.join(name)));
    files.filter(|file| file.canonicalize().is_ok_and(|target| seen.insert(target))).collect()
}

fn listed_in(variable: &str) -> Vec<PathBuf> {
    let paths = env::var_os(variable).map(|list| env::split_paths(&list).collect::<Vec<_>>()).unwrap_or_default();
    // An empty entry would stand for the current folder, from which nothing should be loaded by accident.
    paths.into_iter().filter(|path| !path.as_os_str().is_empty()).collect()
}

/// What a folder holds, in order of name.
fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn folders() -> Vec<PathBuf> {
    let mut folders = listed_in(if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" });
    for configuration in entries("/etc/ld.so.conf.d") {
        let text = fs::read_to_string(configuration).unwrap_or_default();
        folders.extend(text.lines().map(|row| PathBuf::from(row.trim())).filter(|path| path.is_absolute()));
    }
    let named = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"].into_iter().flat_map(listed_in);
    for prefix in named.chain(["/usr/local/cuda", "/opt/cuda", "/usr"].map(PathBuf::from)) {
        folders.extend(["lib64", "lib", "bin", "bin/x64"].map(|folder| prefix.join(folder)));
    }
    for package in python_package_folders().into_iter().flat_map(|folder| entries(folder.join("nvidia"))) {
        folders.extend(["lib", "bin"].map(|folder| package.join(folder)));
    }
    folders
}

fn python_package_folders() -> Vec<PathBuf> {
    let mut prefixes = [listed_in("VIRTUAL_ENV"), listed_in("CONDA_PREFIX")].concat();
    prefixes.extend(listed_in("PATH").iter().filter_map(|programs| programs.parent()).map(Path::to_owned));
    prefixes.extend(env::home_dir().map(|home| home.join(".local")));

    let mut folders = listed_in("PYTHONPATH");
    for prefix in prefixes {
        let is_python =
            |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("python3"));
        for python in entries(prefix.join("lib")).into_iter().filter(is_python).chain([prefix.join("Lib")]) {
            folders.extend(["site-packages", "dist-packages"].map(|folder| python.join(folder)));
        }
    }
    folders
}
