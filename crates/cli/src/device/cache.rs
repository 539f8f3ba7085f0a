//! Remembers which GPUs have passed their check and how fast devices are, with one small file for each fact.
//!
//! A key names everything that the fact depends on. Failures are never kept, and a cache that cannot be read or written
//! only costs time.

use std::{cell::RefCell, collections::HashSet, env, fs, path::PathBuf};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

#[derive(Serialize, Deserialize)]
struct Entry<T> {
    key: String,
    value: T,
}

pub struct Cache {
    folder: Option<PathBuf>,
    refresh: bool,
    /// The keys that this process has found for itself.
    fresh: RefCell<HashSet<String>>,
}

impl Cache {
    /// With `refresh`, each fact is found once more, and replaces what was known.
    pub fn new(refresh: bool) -> Self {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let usual = || {
            variable("XDG_CACHE_HOME").or(variable("LOCALAPPDATA")).or(env::home_dir().map(|home| home.join(".cache")))
        };
        Self {
            folder: variable("OCRTRAIN_CACHE").or_else(|| Some(usual()?.join("ocrtrain"))),
            refresh,
            fresh: RefCell::default(),
        }
    }

    pub fn remember<T: Serialize + DeserializeOwned, E>(
        &self,
        key: &str,
        find: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let key = format!("ocrtrain {}; {key}", env!("CARGO_PKG_VERSION"));
        let Some(folder) = &self.folder else { return find() };
        let path = folder.join(format!("{:08x}.json", crc32fast::hash(key.as_bytes())));
        let known = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<Entry<T>>(&bytes).ok());
        let is_stale = self.refresh && self.fresh.borrow_mut().insert(key.clone());
        if let Some(entry) = known.filter(|entry| entry.key == key && !is_stale) {
            return Ok(entry.value);
        }
        let found = find().map(|value| Entry { key, value });
        let _ = match found.as_ref().ok().and_then(|entry| serde_json::to_vec(entry).ok()) {
            Some(bytes) => ocrtrain_data::write_bytes(&path, &bytes).is_ok(),
            None => fs::remove_file(&path).is_ok(),
        };
        found.map(|entry| entry.value)
    }
}
