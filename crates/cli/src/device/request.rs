//! What `--device` says.

use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    Auto,
    Cpu,
    /// The first GPU that works.
    AnyGpu,
    /// All of these, by CUDA's numbers.
    Gpus(Vec<usize>),
}

impl FromStr for Request {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers =
            |list: &str| list.split(',').map(|number| number.trim().parse().ok()).collect::<Option<Vec<usize>>>();
        let text = text.trim().to_ascii_lowercase();
        match (text.as_str(), text.strip_prefix("cuda:").and_then(|list| numbers(&list.replace("cuda:", "")))) {
            ("auto" | "", _) => Ok(Self::Auto),
            ("cpu", _) => Ok(Self::Cpu),
            ("cuda", _) => Ok(Self::AnyGpu),
            (_, Some(gpus)) if (1..gpus.len()).any(|index| gpus[..index].contains(&gpus[index])) => {
                Err("a GPU is named twice".into())
            }
            (_, Some(gpus)) => Ok(Self::Gpus(gpus)),
            _ if numbers(&text).is_some() => {
                Err(format!("a bare number is ambiguous: write cuda:{text} for the GPU, or cpu"))
            }
            _ => Err("expected auto, cpu, cuda, cuda:N or cuda:N,M".into()),
        }
    }
}

/// `cuda:0,1`
pub fn spell(gpus: &[usize]) -> String {
    format!("cuda:{}", gpus.iter().map(usize::to_string).collect::<Vec<_>>().join(","))
}
