//! Reads the part of PTX that our kernels use. Any other instruction is a fault, so nothing is skipped by mistake.

use std::collections::HashMap;

use crate::fault::Fault;
use crate::instruction::{Guard, Instruction, Operation, computation};

/// A shared address is a variable's number, counted from 1, above an offset of this many bits.
pub const SHARED_BITS: u32 = 20;
/// The names of the first registers.
const SPECIAL_REGISTERS: [&str; 4] = ["%tid.x", "%ctaid.x", "%ntid.x", "%nctaid.x"];

/// A parsed kernel. Every operand is a register, so constants, labels and parameters are put into registers of their
/// own before the kernel starts.
#[derive(Default)]
pub struct Kernel {
    pub name: String,
    pub parameter_sizes: Vec<usize>,
    pub max_threads: Option<u32>,
    pub code: Vec<Instruction>,
    /// The value of each register at the start.
    pub registers: Vec<u64>,
    pub parameter_reads: Vec<ParameterRead>,
    /// The size of each shared variable. It is `None` if the launch decides the size.
    pub shared: Vec<Option<usize>>,
}

/// A register that starts with some bytes of a parameter.
pub struct ParameterRead {
    pub register: u32,
    pub parameter: usize,
    pub offset: usize,
    pub size: usize,
}

pub fn parse(text: &str) -> Result<Vec<Kernel>, Fault> {
    let rows: Vec<&str> = text.lines().map(without_comment).collect();
    let shared_sizes = shared_sizes(&rows);
    let mut kernels = Vec::new();
    let mut current = None;
    for row in rows {
        if let Some(name) = row.strip_prefix(".visible .entry ") {
            current = Some(Builder::new(name.trim_end_matches('('), &shared_sizes)?);
        } else if row == "}" {
            if let Some(builder) = current.take() {
                kernels.push(builder.kernel);
            }
        } else if let Some(builder) = &mut current {
            builder.add_row(row).map_err(|cause| format!("{cause} in `{row}`"))?;
        }
    }
    Ok(kernels)
}

fn without_comment(row: &str) -> &str {
    row.split("//").next().unwrap_or("").trim()
}

/// The size of each shared variable, from rows such as `.shared .align 4 .b8 name[1024];`.
fn shared_sizes<'a>(rows: &[&'a str]) -> HashMap<&'a str, Option<usize>> {
    let mut sizes = HashMap::new();
    for row in rows {
        if row.contains(".shared .align")
            && let Some(last_word) = row.rsplit(' ').next()
            && let Some((name, size)) = last_word.trim_end_matches("];").split_once('[')
        {
            sizes.insert(name, size.parse().ok());
        }
    }
    sizes
}

/// A kernel that is being parsed.
struct Builder<'a> {
    kernel: Kernel,
    /// The register for each operand so far.
    names: HashMap<String, u32>,
    shared_sizes: &'a HashMap<&'a str, Option<usize>>,
}

/// A load or a store, such as `ld.global.v2.f32 {%f1, %f2}, [%rd1+8]`.
struct Access<'a> {
    /// Either `ld` or `st`.
    opcode: &'a str,
    space: &'a str,
    value_type: &'a str,
    values: &'a [&'a str],
    address: &'a str,
}

impl<'a> Builder<'a> {
    fn new(name: &str, shared_sizes: &'a HashMap<&'a str, Option<usize>>) -> Result<Self, Fault> {
        let kernel = Kernel { name: name.into(), ..Kernel::default() };
        let mut builder = Self { kernel, names: HashMap::new(), shared_sizes };
        for name in SPECIAL_REGISTERS {
            builder.register(name)?;
        }
        Ok(builder)
    }

    /// The register for an operand. An operand that is new gets a new register, which starts with its value.
    fn register(&mut self, name: &str) -> Result<u32, Fault> {
        if let Some(&register) = self.names.get(name) {
            return Ok(register);
        }
        // A name with a dot is a special register, and one that we do not know must not be taken for zero.
        let is_register_or_label = name.starts_with(['%', '$']) && !name.contains('.');
        let value = if is_register_or_label || SPECIAL_REGISTERS.contains(&name) {
            0
        } else if let Some(&size) = self.shared_sizes.get(name) {
            self.kernel.shared.push(size);
            (self.kernel.shared.len() as u64) << SHARED_BITS
        } else if let Some(bits) = name.strip_prefix("0f") {
            u64::from_str_radix(bits, 16).map_err(|_| "a bad float")?
        } else {
            name.parse::<i64>().map_err(|_| format!("an unknown operand {name}"))? as u64
        };
        let register = self.kernel.registers.len() as u32;
        self.kernel.registers.push(value);
        self.names.insert(name.into(), register);
        Ok(register)
    }

    fn add_row(&mut self, row: &str) -> Result<(), Fault> {
        let number = |text: &str| text.parse::<usize>().map_err(|_| "a bad number");
        let words: Vec<&str> =
            row.split([' ', '\t', ',', ';', '{', '}', '[', ']']).filter(|word| !word.is_empty()).collect();
        match words[..] {
            [".param", ".align", _, ".b8", _, size] => self.kernel.parameter_sizes.push(number(size)?),
            [".param", kind, _] => self.kernel.parameter_sizes.push(number(&kind[2..])? / 8),
            [".maxntid", threads, ..] => self.kernel.max_threads = Some(number(threads)? as u32),
            [] | [")"] | [".reg" | ".shared" | ".pragma" | ".minnctapersm", ..] => {}
            [label] if label.ends_with(':') => {
                let register = self.register(label.trim_end_matches(':'))?;
                self.kernel.registers[register as usize] = self.kernel.code.len() as u64;
            }
            [guard, name, ref operands @ ..] if guard.starts_with('@') => {
                let register = self.register(guard.trim_start_matches(['@', '!']))?;
                self.add_instruction(name, operands, Some(Guard { register, runs_if: !guard.contains('!') }))?;
            }
            [name, ref operands @ ..] => self.add_instruction(name, operands, None)?,
        }
        Ok(())
    }

    fn add_instruction(&mut self, name: &str, operands: &[&str], guard: Option<Guard>) -> Result<(), Fault> {
        let parts: Vec<&str> = name.split('.').collect();
        match (&parts[..], operands) {
            (["membar", "gl"], _) => self.push(Operation::Fence, &[], guard),
            (["atom", "global", "add", "u32"], _) => self.push(Operation::AtomicAdd, operands, guard),
            (["ld", "volatile", "global", "u32"], _) => self.push(Operation::Poll, operands, guard),
            (["ld", space, .., value_type], [values @ .., address])
            | (["st", space, .., value_type], [address, values @ ..]) => {
                self.add_access(Access { opcode: parts[0], space, value_type, values, address }, guard)
            }
            (["bra", ..], _) => self.push(Operation::Branch, operands, guard),
            (["bar", "sync"], _) => self.push(Operation::Barrier, &[], guard),
            (["ret"], _) => self.push(Operation::Return, &[], guard),
            (["fma", "rn", "f32"], _) => self.push(Operation::MultiplyAdd, operands, guard),
            _ => {
                let function = computation(name).ok_or("an unknown instruction")?;
                self.push(Operation::Compute(function), operands, guard)
            }
        }
    }

    /// Adds a load or a store. That of a vector becomes one access for each of its values.
    fn add_access(&mut self, access: Access, guard: Option<Guard>) -> Result<(), Fault> {
        let Access { opcode, space, value_type, values, address } = access;
        let (base, offset) = address.split_once('+').unwrap_or((address, "0"));
        let offset: i64 = offset.parse().map_err(|_| "a bad offset")?;
        let size = if value_type.ends_with("64") { 8 } else { 4 };
        if values.len() > 1 && space != "param" {
            let bytes = (values.len() * size).to_string();
            self.push(Operation::RequireAligned, &[base, base, &offset.to_string(), &bytes], guard)?;
        }
        let shared = space == "shared";
        for (value, offset) in values.iter().zip((offset..).step_by(size)) {
            let operands = [*value, base, &offset.to_string()];
            match (opcode, space, value_type) {
                ("ld", "param", "u32" | "f32" | "u64") => {
                    // A parameter's name ends in its index.
                    let parameter =
                        base.rsplit('_').next().and_then(|index| index.parse().ok()).ok_or("a bad parameter")?;
                    let source = format!("%{base}+{offset}/{size}");
                    let register = self.register(&source)?;
                    self.kernel.parameter_reads.push(ParameterRead {
                        register,
                        parameter,
                        offset: offset as usize,
                        size,
                    });
                    self.push(Operation::Compute(|a, _, _| *a), &[value, &source], guard)?;
                }
                ("ld", "global" | "shared", "u32" | "s32" | "f32") => {
                    self.push(Operation::Load { shared, signed: value_type == "s32" }, &operands, guard)?;
                }
                ("st", "global" | "shared", "u32" | "f32") => {
                    self.push(Operation::Store { shared }, &operands, guard)?
                }
                _ => return Err("an unknown access".into()),
            }
        }
        Ok(())
    }

    fn push(&mut self, operation: Operation, names: &[&str], guard: Option<Guard>) -> Result<(), Fault> {
        let mut operands = [0; 4];
        for (operand, name) in operands.iter_mut().zip(names) {
            *operand = self.register(name)?;
        }
        self.kernel.code.push(Instruction { operation, operands, guard });
        Ok(())
    }
}
