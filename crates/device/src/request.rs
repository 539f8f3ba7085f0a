//! The value of `--device`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::backend::Kind;

/// A request for a device: `auto`, `cpu`, a kind of GPU such as `cuda`, or GPUs by number such as `opencl:0,1`.
///
/// It is parsed, displayed and serialised in that spelling.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request(pub(crate) Selection);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Selection {
    /// The fastest device that works.
    #[default]
    Auto,
    Cpu,
    /// The first GPU of this kind that works.
    AnyGpu(Kind),
    /// All of these GPUs together, by their driver's numbers. There is at least one.
    Gpus(Kind, Vec<usize>),
}

impl Request {
    /// Whether the request is `auto`.
    pub fn is_auto(&self) -> bool {
        self.0 == Selection::Auto
    }

    /// Whether the request is for a GPU, rather than `auto` or `cpu`.
    pub fn names_a_gpu(&self) -> bool {
        matches!(self.0, Selection::AnyGpu(_) | Selection::Gpus(..))
    }

    /// A request for any device of the same kind. For example, `cuda:0,1` becomes `cuda`.
    pub fn without_numbers(self) -> Self {
        match self.0 {
            Selection::Gpus(kind, _) => Self(Selection::AnyGpu(kind)),
            _ => self,
        }
    }

    /// The part of this request for process `number`, when `count` processes on one machine were all given it.
    ///
    /// The processes take different GPUs, unless fewer GPUs are named than there are processes.
    pub fn share(&self, number: usize, count: usize) -> Self {
        Self(match &self.0 {
            Selection::AnyGpu(kind) if count > 1 => Selection::Gpus(*kind, vec![number]),
            Selection::Gpus(kind, gpus) => {
                let first = number % gpus.len();
                let own = gpus[first..].iter().copied().step_by(count.max(1));
                Selection::Gpus(*kind, own.collect())
            }
            other => other.clone(),
        })
    }
}

impl FromStr for Request {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        match text.as_str() {
            "auto" | "" => return Ok(Self(Selection::Auto)),
            "cpu" => return Ok(Self(Selection::Cpu)),
            _ => {}
        }
        for kind in Kind::ALL {
            let name = kind.names().device;
            if text == name {
                return Ok(Self(Selection::AnyGpu(kind)));
            }
            let prefix = format!("{name}:");
            let Some(list) = text.strip_prefix(&prefix) else { continue };
            // The prefix may be repeated, as in `cuda:0,cuda:2`.
            let Some(gpus) = parse_numbers(&list.replace(&prefix, "")) else { continue };
            if has_duplicates(&gpus) {
                return Err("a GPU is named twice".into());
            }
            return Ok(Self(Selection::Gpus(kind, gpus)));
        }
        Err(explain_mistake(&text))
    }
}

/// Parses a list such as `0,1`.
fn parse_numbers(list: &str) -> Option<Vec<usize>> {
    list.split(',').map(|number| number.trim().parse().ok()).collect()
}

fn has_duplicates(numbers: &[usize]) -> bool {
    numbers.iter().enumerate().any(|(index, number)| numbers[..index].contains(number))
}

/// Says why `text` is not a request, and what to write instead.
fn explain_mistake(text: &str) -> String {
    let names = Kind::ALL.map(|kind| kind.names().device);
    if parse_numbers(text).is_some() {
        let spellings = names.map(|name| format!("{name}:{text}")).join(" or ");
        return format!("a bare number is ambiguous: write {spellings} for the GPU, or cpu");
    }
    let kinds_named = names.iter().filter(|name| text.contains(*name)).count();
    if kinds_named > 1 {
        return "GPUs that work together must all be of one kind".into();
    }
    let forms = names.map(|name| format!("{name}, {name}:N or {name}:N,M")).join("; or ");
    format!("expected auto, cpu, {forms}")
}

impl fmt::Display for Request {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Selection::Auto => out.write_str("auto"),
            Selection::Cpu => out.write_str("cpu"),
            Selection::AnyGpu(kind) => out.write_str(kind.names().device),
            Selection::Gpus(kind, gpus) => out.write_str(&kind.device_name(gpus)),
        }
    }
}

impl Serialize for Request {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Request {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_are_read_as_people_type_them() {
        for (typed, read) in [
            ("", "auto"),
            (" CPU ", "cpu"),
            ("OpenCL", "opencl"),
            ("opencl:1, 0", "opencl:1,0"),
            ("cuda:0,cuda:2", "cuda:0,2"),
        ] {
            assert_eq!(typed.parse::<Request>().unwrap().to_string(), read);
        }
        for (typed, cause) in [
            ("opencl:0,0", "named twice"),
            ("1", "write cuda:1 or opencl:1"),
            ("cuda:0,opencl:1", "of one kind"),
            ("opencl:", "expected auto"),
            ("gpu", "opencl:N,M"),
        ] {
            assert!(typed.parse::<Request>().unwrap_err().contains(cause), "{typed}");
        }
    }

    #[test]
    fn requests_are_serialised_as_they_are_typed() {
        let request: Request = serde_json::from_str(r#""opencl:1,0""#).unwrap();
        assert_eq!(serde_json::to_string(&request).unwrap(), r#""opencl:1,0""#);
        assert!(serde_json::from_str::<Request>(r#""gpu""#).is_err());
    }

    #[test]
    fn processes_share_out_the_gpus() {
        let share = |typed: &str, number, count| typed.parse::<Request>().unwrap().share(number, count).to_string();
        assert_eq!(share("opencl", 1, 2), "opencl:1");
        assert_eq!(share("cuda", 0, 1), "cuda");
        assert_eq!(share("cpu", 1, 2), "cpu");
        assert_eq!(share("cuda:4,5,6", 0, 2), "cuda:4,6");
        assert_eq!(share("cuda:4,5,6", 1, 2), "cuda:5");
        assert_eq!(share("cuda:4", 1, 2), "cuda:4");
    }
}
