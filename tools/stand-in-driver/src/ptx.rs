//! Reads the part of PTX that our kernels use. Any other instruction is a fault, so nothing is skipped by mistake.

use std::collections::HashMap;

use crate::{Fault, approximate};

/// A shared address is a variable's number, from 1, above an offset of this many bits.
pub const SHARED_BITS: u32 = 20;
/// The first registers. Every operand is a register: constants and parameters are put in some before a kernel starts.
pub const SPECIAL: [&str; 4] = ["%tid.x", "%ctaid.x", "%ntid.x", "%nctaid.x"];

#[derive(Clone, Copy)]
pub enum Operation {
    /// Sets the first operand from the others. A 32-bit value lies in the low half of a register.
    Compute(fn(u64, u64, u64) -> u64),
    /// Apart from `Compute` because it is most of what runs, and is what the `wrong` setting spoils.
    MultiplyAdd,
    /// The operands are the value, and the two parts of the address.
    Load {
        shared: bool,
        signed: bool,
    },
    Store {
        shared: bool,
    },
    /// Precedes a vector access. The operands are the two parts of its address, and its size.
    RequireAligned,
    /// These three are how the blocks of a cooperative launch meet: a fence, an atomic sum, and a volatile load.
    Fence,
    AtomicAdd,
    Poll,
    /// To the instruction whose number is in the first operand.
    Branch,
    Barrier,
    Return,
}

#[derive(Clone, Copy)]
pub struct Instruction {
    pub operation: Operation,
    pub operands: [u32; 4],
    /// It runs only if this register holds this truth value.
    pub guard: Option<(u32, bool)>,
}

#[derive(Default)]
pub struct Kernel {
    pub name: String,
    pub parameter_sizes: Vec<usize>,
    pub max_threads: Option<u32>,
    pub code: Vec<Instruction>,
    /// Their values at the start.
    pub registers: Vec<u64>,
    /// The register, and the parameter, offset and size of its value.
    pub parameter_reads: Vec<(u32, [usize; 3])>,
    /// The size of each shared variable, which the launch decides if it is absent.
    pub shared: Vec<Option<usize>>,
}

pub fn parse(text: &str) -> Result<Vec<Kernel>, Fault> {
    let rows = || text.lines().map(|row| row.split("//").next().unwrap_or("").trim());
    let shared: HashMap<&str, Option<usize>> = (rows().filter(|row| row.contains(".shared .align")))
        .filter_map(|row| row.rsplit(' ').next()?.trim_end_matches("];").split_once('['))
        .map(|(name, size)| (name, size.parse().ok()))
        .collect();
    let (mut kernels, mut current) = (Vec::new(), None);
    for row in rows() {
        if let Some(name) = row.strip_prefix(".visible .entry ") {
            let mut builder = Builder { kernel: Kernel::default(), names: HashMap::new(), shared: &shared };
            builder.kernel.name = name.trim_end_matches('(').into();
            SPECIAL.into_iter().try_for_each(|name| builder.register(name).map(drop))?;
            current = Some(builder);
        } else if row == "}" {
            kernels.extend(current.take().map(|builder| builder.kernel));
        } else if let Some(builder) = &mut current {
            builder.row(row).map_err(|cause| format!("{cause} in `{row}`"))?;
        }
    }
    Ok(kernels)
}

struct Builder<'a> {
    kernel: Kernel,
    names: HashMap<String, u32>,
    shared: &'a HashMap<&'a str, Option<usize>>,
}

impl Builder<'_> {
    fn register(&mut self, name: &str) -> Result<u32, Fault> {
        if let Some(&register) = self.names.get(name) {
            return Ok(register);
        }
        let value = if name.starts_with(['%', '$']) && (!name.contains('.') || SPECIAL.contains(&name)) {
            0
        } else if let Some(&size) = self.shared.get(name) {
            self.kernel.shared.push(size);
            (self.kernel.shared.len() as u64) << SHARED_BITS
        } else if let Some(bits) = name.strip_prefix("0f") {
            u64::from_str_radix(bits, 16).map_err(|_| "a bad float")?
        } else {
            name.parse::<i64>().map_err(|_| format!("an unknown operand {name}"))? as u64
        };
        self.kernel.registers.push(value);
        Ok(*self.names.entry(name.into()).or_insert(self.kernel.registers.len() as u32 - 1))
    }

    fn row(&mut self, row: &str) -> Result<(), Fault> {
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
                let guard = (self.register(guard.trim_start_matches(['@', '!']))?, !guard.contains('!'));
                self.instruction(name, operands, Some(guard))?;
            }
            [name, ref operands @ ..] => self.instruction(name, operands, None)?,
        }
        Ok(())
    }

    fn instruction(&mut self, name: &str, operands: &[&str], guard: Option<(u32, bool)>) -> Result<(), Fault> {
        let parts: Vec<&str> = name.split('.').collect();
        let push = |builder: &mut Self, operation, names: &[&str]| -> Result<(), Fault> {
            let mut operands = [0; 4];
            for (operand, name) in operands.iter_mut().zip(names) {
                *operand = builder.register(name)?;
            }
            builder.kernel.code.push(Instruction { operation, operands, guard });
            Ok(())
        };
        let (values, address, space, kind) = match (&parts[..], operands) {
            (["membar", "gl"], _) => return push(self, Operation::Fence, &[]),
            (["atom", "global", "add", "u32"], _) => return push(self, Operation::AtomicAdd, operands),
            (["ld", "volatile", "global", "u32"], _) => return push(self, Operation::Poll, operands),
            (["ld", space, .., kind], [values @ .., address]) | (["st", space, .., kind], [address, values @ ..]) => {
                (values, address, *space, *kind)
            }
            (["bra", ..], _) => return push(self, Operation::Branch, operands),
            (["bar", "sync"], _) => return push(self, Operation::Barrier, &[]),
            (["ret"], _) => return push(self, Operation::Return, &[]),
            (["fma", "rn", "f32"], _) => return push(self, Operation::MultiplyAdd, operands),
            _ => return push(self, Operation::Compute(computation(name).ok_or("an unknown instruction")?), operands),
        };
        // A vector access becomes one access for each of its values.
        let (base, offset) = address.split_once('+').unwrap_or((address, "0"));
        let (offset, size) =
            (offset.parse::<i64>().map_err(|_| "a bad offset")?, if kind.ends_with("64") { 8 } else { 4 });
        if values.len() > 1 && space != "param" {
            let bytes = (values.len() * size).to_string();
            push(self, Operation::RequireAligned, &[base, base, &offset.to_string(), &bytes])?;
        }
        for (value, offset) in values.iter().zip((offset..).step_by(size)) {
            let (shared, names) = (space == "shared", [*value, base, &offset.to_string()]);
            match (parts[0], space, kind) {
                ("ld", "param", "u32" | "f32" | "u64") => {
                    let parameter =
                        base.rsplit('_').next().and_then(|index| index.parse().ok()).ok_or("a bad parameter")?;
                    let source = format!("%{base}+{offset}/{size}");
                    let register = self.register(&source)?;
                    self.kernel.parameter_reads.push((register, [parameter, offset as usize, size]));
                    push(self, Operation::Compute(|a, _, _| a), &[value, &source])?;
                }
                ("ld", "global" | "shared", "u32" | "s32" | "f32") => {
                    push(self, Operation::Load { shared, signed: kind == "s32" }, &names)?
                }
                ("st", "global" | "shared", "u32" | "f32") => push(self, Operation::Store { shared }, &names)?,
                _ => return Err("an unknown access".into()),
            }
        }
        Ok(())
    }
}

pub fn float(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

fn computation(name: &str) -> Option<fn(u64, u64, u64) -> u64> {
    /// `op!(f32 -> f32, |a, b| a + b)`: the types that the operands are read as, and that the result is stored from.
    macro_rules! op {
        (@read f32 $bits:ident) => { float($bits) };
        (@read $type:ident $bits:ident) => { $bits as $type };
        (@write f32 $value:expr) => { u64::from(f32::to_bits($value)) };
        (@write i32 $value:expr) => { u64::from($value as u32) };
        (@write $type:ident $value:expr) => { $value as u64 };
        ($from:ident -> $to:ident, |$a:ident| $value:expr) => { op!($from -> $to, |$a, _b| $value) };
        ($from:ident -> $to:ident, |$a:ident, $b:ident| $value:expr) => {
            |$a, $b, _| {
                let ($a, $b) = (op!(@read $from $a), op!(@read $from $b));
                op!(@write $to $value)
            }
        };
    }
    Some(match name {
        "mov.b32" | "mov.f32" | "mov.u16" | "mov.u32" | "cvt.u32.u64" | "cvt.u64.u32" => op!(u32 -> u32, |a| a),
        "mov.u64" | "cvta.to.global.u64" => |a, _, _| a,
        "mov.pred" => |a, _, _| a & 1,
        "selp.b32" | "selp.f32" | "selp.u16" | "selp.u32" => {
            |a, b, condition| u64::from(if condition != 0 { a } else { b } as u32)
        }
        "cvt.s64.s32" => op!(i32 -> i64, |a| i64::from(a)),
        "cvt.rn.f32.s32" => op!(i32 -> f32, |a| a as f32),
        "cvt.rzi.s32.f32" => op!(f32 -> i32, |a| a as i32),
        "cvt.rmi.f32.f32" => op!(f32 -> f32, |a| a.floor()),

        "add.f32" | "add.rn.f32" => op!(f32 -> f32, |a, b| a + b),
        "sub.f32" | "sub.rn.f32" => op!(f32 -> f32, |a, b| a - b),
        "mul.f32" | "mul.rn.f32" => op!(f32 -> f32, |a, b| a * b),
        "div.rn.f32" => op!(f32 -> f32, |a, b| a / b),
        "min.f32" => op!(f32 -> f32, |a, b| a.min(b)),
        "max.f32" => op!(f32 -> f32, |a, b| a.max(b)),
        "abs.f32" => op!(f32 -> f32, |a| a.abs()),
        "neg.f32" => op!(f32 -> f32, |a| -a),
        "sqrt.rn.f32" => op!(f32 -> f32, |a| a.sqrt()),

        "div.approx.f32" => op!(f32 -> f32, |a, b| approximate::quotient(a, b)),
        "ex2.approx.f32" => op!(f32 -> f32, |a| approximate::power_of_two(a)),
        "lg2.approx.f32" => op!(f32 -> f32, |a| approximate::binary_logarithm(a)),

        "add.s32" => op!(i32 -> i32, |a, b| a.wrapping_add(b)),
        "sub.s32" => op!(i32 -> i32, |a, b| a.wrapping_sub(b)),
        "mul.lo.s32" => op!(i32 -> i32, |a, b| a.wrapping_mul(b)),
        "mad.lo.s32" => |a, b, c| u64::from(a.wrapping_mul(b).wrapping_add(c) as u32),
        "neg.s32" => op!(i32 -> i32, |a| a.wrapping_neg()),
        "min.s32" => op!(i32 -> i32, |a, b| a.min(b)),
        "max.s32" => op!(i32 -> i32, |a, b| a.max(b)),
        "div.s32" => op!(i32 -> i32, |a, b| a.checked_div(b).unwrap_or(-1)),
        "rem.s32" => op!(i32 -> i32, |a, b| a.checked_rem(b).unwrap_or(-1)),
        "div.u32" => op!(u32 -> u32, |a, b| a.checked_div(b).unwrap_or(u32::MAX)),
        "mul.hi.s32" => op!(i32 -> i32, |a, b| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        "mul.wide.s32" => op!(i32 -> i64, |a, b| i64::from(a) * i64::from(b)),
        "mul.wide.u32" => |a, b, _| u64::from(a as u32) * u64::from(b as u32),
        "add.s64" => |a, b, _| a.wrapping_add(b),
        "mul.lo.s64" => |a, b, _| a.wrapping_mul(b),

        "and.b16" | "and.b32" => op!(u32 -> u32, |a, b| a & b),
        "or.b32" => op!(u32 -> u32, |a, b| a | b),
        "xor.b32" => op!(u32 -> u32, |a, b| a ^ b),
        "not.b32" => op!(u32 -> u32, |a| !a),
        "shl.b32" => op!(u32 -> u32, |a, b| a << b),
        "shr.u32" => op!(u32 -> u32, |a, b| a >> b),
        "shr.s32" => op!(i32 -> i32, |a, b| a >> b),
        "bfe.u32" => |value, start, length| (u64::from(value as u32) >> start) & ((1 << length) - 1),
        "shl.b64" => |a, b, _| a << b,
        "and.b64" | "and.pred" => |a, b, _| a & b,
        "or.pred" => |a, b, _| a | b,
        "not.pred" => |a, _, _| a ^ 1,

        "setp.eq.s16" => op!(i16 -> bool, |a, b| a == b),
        "setp.eq.s32" => op!(i32 -> bool, |a, b| a == b),
        "setp.ne.s32" => op!(i32 -> bool, |a, b| a != b),
        "setp.lt.s32" => op!(i32 -> bool, |a, b| a < b),
        "setp.le.s32" => op!(i32 -> bool, |a, b| a <= b),
        "setp.gt.s32" => op!(i32 -> bool, |a, b| a > b),
        "setp.ge.s32" => op!(i32 -> bool, |a, b| a >= b),
        "setp.lt.u32" => op!(u32 -> bool, |a, b| a < b),
        "setp.gt.u32" => op!(u32 -> bool, |a, b| a > b),
        "setp.ge.u32" => op!(u32 -> bool, |a, b| a >= b),
        "setp.eq.s64" => |a, b, _| u64::from(a == b),
        "setp.ne.s64" => |a, b, _| u64::from(a != b),
        "setp.lt.f32" => op!(f32 -> bool, |a, b| a < b),
        "setp.gt.f32" => op!(f32 -> bool, |a, b| a > b),
        "setp.geu.f32" => op!(f32 -> bool, |a, b| a >= b || a.is_nan() || b.is_nan()),
        _ => return None,
    })
}
