//! Remembers which GPUs have passed their check and how fast things are, with one small file for each fact.
//!
//! A key names everything that the fact depends on. A cache that cannot be read or written only costs time.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize, Deserialize)]
struct Entry {
    key: String,
    value: Value,
}

pub(crate) struct Cache {
    folder: Option<PathBuf>,
    refreshes: bool,
    /// What this process has found for itself.
    fresh: Mutex<HashMap<String, Value>>,
}

impl Cache {
    /// If it `refreshes`, each fact is found once more, and replaces what was known.
    pub fn new(folder: Option<PathBuf>, refreshes: bool) -> Self {
        Self { folder, refreshes, fresh: Mutex::default() }
    }

    /// The known value, or else the one that `find` gives. A failure is never kept.
    pub fn remember<T: Serialize + DeserializeOwned, E>(
        &self,
        key: &str,
        find: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let key = format!("ocrtrain {}; {key}", env!("CARGO_PKG_VERSION"));
        if let Some(known) = self.recall(&key).and_then(|value| serde_json::from_value(value).ok()) {
            return Ok(known);
        }
        let found = find();
        let value = found.as_ref().ok().and_then(|found| serde_json::to_value(found).ok());
        self.store(key, value);
        found
    }

    fn fresh(&self) -> MutexGuard<'_, HashMap<String, Value>> {
        self.fresh.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn path(&self, key: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{:08x}.json", crc32fast::hash(key.as_bytes()))))
    }

    fn recall(&self, key: &str) -> Option<Value> {
        let fresh = self.fresh().get(key).cloned();
        if fresh.is_some() || self.refreshes {
            return fresh;
        }
        let entry: Entry = serde_json::from_slice(&fs::read(self.path(key)?).ok()?).ok()?;
        (entry.key == key).then_some(entry.value)
    }

    /// Without a value, whatever was known is forgotten.
    fn store(&self, key: String, value: Option<Value>) {
        self.fresh().extend(value.clone().map(|value| (key.clone(), value)));
        let Some(path) = self.path(&key) else { return };
        match value.and_then(|value| serde_json::to_vec(&Entry { key, value }).ok()) {
            Some(bytes) => drop(ocrtrain_data::write_bytes(&path, &bytes)),
            None => drop(fs::remove_file(&path)),
        }
    }
}
