//! Facts about the machine that Linux keeps in text files. On other systems they are simply unknown.

/// Finds the first row of a system file, such as `/proc/meminfo`, that starts with `label`, and returns the rest of it.
pub fn system_fact(file: &str, label: &str) -> Option<String> {
    let text = std::fs::read_to_string(file).ok()?;
    let rest = text.lines().find_map(|row| row.strip_prefix(label))?;
    Some(rest.trim_start_matches([' ', '\t', ':']).to_owned())
}

pub(crate) fn processor_name() -> Option<String> {
    system_fact("/proc/cpuinfo", "model name")
}
