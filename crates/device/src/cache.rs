//! Remembers which GPUs have passed their check and how fast things are, with one small file for each fact.
//!
//! A key names everything that its fact depends on. If the cache cannot be read or written, only time is lost.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, fs};

use directories::BaseDirs;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The folder that `OCRTRAIN_CACHE` names, or else `ocrtrain` in the user's cache folder.
pub fn cache_folder() -> Option<PathBuf> {
    if let Some(folder) = path_in_variable("OCRTRAIN_CACHE") {
        return Some(folder);
    }
    // `directories` reads this variable only on Linux, and only for a user who has a home folder.
    let user_cache = match path_in_variable("XDG_CACHE_HOME") {
        Some(folder) => folder,
        None => BaseDirs::new()?.cache_dir().to_owned(),
    };
    Some(user_cache.join("ocrtrain"))
}

fn path_in_variable(variable: &str) -> Option<PathBuf> {
    let value = env::var_os(variable)?;
    if value.is_empty() { None } else { Some(value.into()) }
}

/// The contents of one file.
#[derive(Serialize, Deserialize)]
struct Entry {
    /// The file's name is only a checksum of the key, so the whole key is kept too.
    key: String,
    value: Value,
}

pub(crate) struct Cache {
    folder: Option<PathBuf>,
    refreshes: bool,
    /// The facts that were found through this value, rather than read from files.
    found: Mutex<HashMap<String, Value>>,
}

impl Cache {
    /// A cache that `refreshes` ignores its files, so that each fact is found again and replaces what was stored.
    pub fn new(folder: Option<PathBuf>, refreshes: bool) -> Self {
        Self { folder, refreshes, found: Mutex::default() }
    }

    /// Returns the known value for `key`, or else calls `find` and stores its result. An error is never stored.
    pub fn remember<T: Serialize + DeserializeOwned, E>(
        &self,
        key: &str,
        find: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let key = format!("ocrtrain {}; {key}", env!("CARGO_PKG_VERSION"));
        if let Some(value) = self.read(&key)
            && let Ok(known) = serde_json::from_value(value)
        {
            return Ok(known);
        }
        let result = find();
        match result.as_ref().map(serde_json::to_value) {
            Ok(Ok(value)) => self.write(key, value),
            _ => self.remove_file(&key),
        }
        result
    }

    fn found(&self) -> MutexGuard<'_, HashMap<String, Value>> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn path(&self, key: &str) -> Option<PathBuf> {
        let name = format!("{:08x}.json", crc32fast::hash(key.as_bytes()));
        Some(self.folder.as_ref()?.join(name))
    }

    fn read(&self, key: &str) -> Option<Value> {
        if let Some(value) = self.found().get(key) {
            return Some(value.clone());
        }
        if self.refreshes {
            return None;
        }
        let bytes = fs::read(self.path(key)?).ok()?;
        let entry: Entry = serde_json::from_slice(&bytes).ok()?;
        if entry.key == key { Some(entry.value) } else { None }
    }

    fn write(&self, key: String, value: Value) {
        self.found().insert(key.clone(), value.clone());
        if let Some(path) = self.path(&key)
            && let Ok(bytes) = serde_json::to_vec(&Entry { key, value })
        {
            let _ = ocrtrain_files::write_bytes(&path, &bytes);
        }
    }

    fn remove_file(&self, key: &str) {
        if let Some(path) = self.path(key) {
            let _ = fs::remove_file(path);
        }
    }
}
