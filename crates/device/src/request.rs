//! What `--device` says.

use std::fmt;
use std::str::FromStr;

use crate::backend::Kind;

/// A wish for a device: `auto`, `cpu`, a kind of GPU such as `cuda`, or GPUs by number such as `opencl:0,1`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request(pub(crate) Wanted);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Wanted {
    #[default]
    Auto,
    Cpu,
    /// The first GPU of this kind that works.
    Any(Kind),
    /// All of these together, by their driver's numbers.
    Numbered(Kind, Vec<usize>),
}

impl Request {
    /// Whether it leaves the choice to us.
    pub fn is_auto(&self) -> bool {
        self.0 == Wanted::Auto
    }

    /// Whether it asks for a GPU in so many words.
    pub fn names_a_gpu(&self) -> bool {
        !matches!(self.0, Wanted::Auto | Wanted::Cpu)
    }

    /// A request for any device of the same kind.
    pub fn without_numbers(self) -> Self {
        match self.0 {
            Wanted::Numbered(kind, _) => Self(Wanted::Any(kind)),
            _ => self,
        }
    }

    /// The share of process `number` among `count` that were all given this request on one machine. They take different
    /// GPUs, unless fewer are named than there are processes.
    pub fn share(&self, number: usize, count: usize) -> Self {
        Self(match &self.0 {
            Wanted::Any(kind) if count > 1 => Wanted::Numbered(*kind, vec![number]),
            Wanted::Numbered(kind, gpus) => {
                Wanted::Numbered(*kind, gpus.iter().copied().skip(number % gpus.len()).step_by(count.max(1)).collect())
            }
            other => other.clone(),
        })
    }
}

/// Parses `0,1`.
fn numbers(list: &str) -> Option<Vec<usize>> {
    list.split(',').map(|number| number.trim().parse().ok()).collect()
}

impl FromStr for Request {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        match text.as_str() {
            "auto" | "" => return Ok(Self(Wanted::Auto)),
            "cpu" => return Ok(Self(Wanted::Cpu)),
            _ => {}
        }
        let names = Kind::ALL.map(|kind| kind.words().name);
        for (kind, name) in Kind::ALL.into_iter().zip(names) {
            if text == name {
                return Ok(Self(Wanted::Any(kind)));
            }
            let prefix = format!("{name}:");
            let Some(gpus) = text.strip_prefix(&prefix).and_then(|list| numbers(&list.replace(&prefix, ""))) else {
                continue;
            };
            if (1..gpus.len()).any(|index| gpus[..index].contains(&gpus[index])) {
                return Err("a GPU is named twice".into());
            }
            return Ok(Self(Wanted::Numbered(kind, gpus)));
        }
        if numbers(&text).is_some() {
            let spellings = names.map(|name| format!("{name}:{text}")).join(" or ");
            return Err(format!("a bare number is ambiguous: write {spellings} for the GPU, or cpu"));
        }
        if names.iter().filter(|name| text.contains(*name)).count() > 1 {
            return Err("GPUs that work together must all be of one kind".into());
        }
        let forms = names.map(|name| format!("{name}, {name}:N or {name}:N,M")).join("; or ");
        Err(format!("expected auto, cpu, {forms}"))
    }
}

impl fmt::Display for Request {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Wanted::Auto => out.write_str("auto"),
            Wanted::Cpu => out.write_str("cpu"),
            Wanted::Any(kind) => out.write_str(kind.words().name),
            Wanted::Numbered(kind, gpus) => out.write_str(&kind.spell(gpus)),
        }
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
    fn processes_share_out_the_gpus() {
        let share = |typed: &str, number, count| typed.parse::<Request>().unwrap().share(number, count).to_string();
        assert_eq!([share("opencl", 1, 2), share("cuda", 0, 1), share("cpu", 1, 2)], ["opencl:1", "cuda", "cpu"]);
        assert_eq!(
            [share("cuda:4,5,6", 0, 2), share("cuda:4,5,6", 1, 2), share("cuda:4", 1, 2)],
            ["cuda:4,6", "cuda:5", "cuda:4"]
        );
    }
}
