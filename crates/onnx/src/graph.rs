//! Builds an ONNX graph from expressions. Each operation on a [`Value`] adds a node.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Rem, Sub};

use rten_onnx::onnx::{
    AttributeProto, AttributeType, DataType, Dimension, GraphProto, NodeProto, TensorProto, TensorShapeProto,
    TypeProto, TypeProtoTensor, ValueInfoProto,
};

#[derive(Default)]
pub struct Graph {
    proto: RefCell<GraphProto>,
    /// The name of each value.
    names: RefCell<Vec<String>>,
}

/// A tensor that the graph computes.
#[derive(Clone, Copy)]
pub struct Value<'g> {
    pub graph: &'g Graph,
    index: usize,
}

pub enum Attribute<'a> {
    Int(i64),
    Ints(&'a [i64]),
    Text(&'a str),
}

/// A value, or a number that becomes a constant. ONNX converts no types, so both sides of an operator must agree.
pub trait Operand<'g> {
    fn value_in(self, graph: &'g Graph) -> Value<'g>;
}

impl<'g> Operand<'g> for Value<'g> {
    fn value_in(self, _: &'g Graph) -> Self {
        self
    }
}

macro_rules! number {
    ($number:ty, $kind:ident) => {
        impl<'g> Operand<'g> for $number {
            fn value_in(self, graph: &'g Graph) -> Value<'g> {
                graph.constant(DataType::$kind, &[], self.to_le_bytes().into())
            }
        }
    };
}
number!(i64, INT64);
number!(f32, FLOAT);
number!(f64, DOUBLE);

macro_rules! operator {
    ($operator:ident, $method:ident, $name:literal) => {
        impl<'g, T: Operand<'g>> $operator<T> for Value<'g> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary($name, other)
            }
        }
    };
}
operator!(Add, add, "Add");
operator!(Sub, sub, "Sub");
operator!(Mul, mul, "Mul");
operator!(Div, div, "Div");
operator!(Rem, rem, "Mod");

impl Graph {
    pub fn into_proto(self) -> GraphProto {
        self.proto.into_inner()
    }

    /// Each axis has a name, and any size.
    pub fn input(&self, name: &str, kind: DataType, axes: &[&str]) -> Value<'_> {
        self.proto.borrow_mut().input.push(declaration(name, kind, axes));
        self.value(Some(name))
    }

    pub fn ints(&self, values: &[i64]) -> Value<'_> {
        self.constant(DataType::INT64, &[values.len()], values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    pub fn floats(&self, shape: &[usize], values: &[f32]) -> Value<'_> {
        self.constant(DataType::FLOAT, shape, values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    /// The numbers from 0 up to `end`.
    pub fn range<'g>(&'g self, end: impl Operand<'g>) -> Value<'g> {
        0.value_in(self).apply("Range", &[end.value_in(self), 1.value_in(self)], &[])
    }

    pub fn constant(&self, kind: DataType, shape: &[usize], bytes: Vec<u8>) -> Value<'_> {
        let value = self.value(None);
        self.proto.borrow_mut().initializer.push(TensorProto {
            name: Some(value.name()),
            data_type: Some(kind),
            dims: shape.iter().map(|&size| size as i64).collect(),
            raw_data: Some(bytes.into()),
            ..TensorProto::default()
        });
        value
    }

    fn value(&self, name: Option<&str>) -> Value<'_> {
        let mut names = self.names.borrow_mut();
        let index = names.len();
        names.push(name.map_or_else(|| format!("v{index}"), String::from));
        Value { graph: self, index }
    }

    fn add_node(&self, operator: &str, inputs: &[Value], outputs: &[Value], attributes: &[(&str, Attribute)]) {
        let to_proto = |(name, attribute): &(&str, Attribute)| {
            let named = AttributeProto { name: Some((*name).into()), ..AttributeProto::default() };
            match *attribute {
                Attribute::Int(value) => AttributeProto { r#type: Some(AttributeType::INT), i: Some(value), ..named },
                Attribute::Ints(all) => AttributeProto { r#type: Some(AttributeType::INTS), ints: all.into(), ..named },
                Attribute::Text(text) => {
                    AttributeProto { r#type: Some(AttributeType::STRING), s: Some(text.into()), ..named }
                }
            }
        };
        self.proto.borrow_mut().node.push(NodeProto {
            op_type: Some(operator.into()),
            input: inputs.iter().map(|input| input.name()).collect(),
            output: outputs.iter().map(|output| output.name()).collect(),
            attribute: attributes.iter().map(to_proto).collect(),
            ..NodeProto::default()
        });
    }
}

impl<'g> Value<'g> {
    /// Makes this an output of the graph.
    pub fn output(self, name: &str, kind: DataType, axes: &[&str]) {
        self.graph.add_node("Identity", &[self], &[self.graph.value(Some(name))], &[]);
        self.graph.proto.borrow_mut().output.push(declaration(name, kind, axes));
    }

    /// Applies an operator whose first input is this value.
    pub fn apply(self, operator: &str, others: &[Self], attributes: &[(&str, Attribute)]) -> Self {
        let [output] = self.apply_for_several(operator, others, attributes);
        output
    }

    pub fn apply_for_several<const N: usize>(
        self,
        operator: &str,
        others: &[Self],
        attributes: &[(&str, Attribute)],
    ) -> [Self; N] {
        let outputs = std::array::from_fn(|_| self.graph.value(None));
        self.graph.add_node(operator, &[&[self], others].concat(), &outputs, attributes);
        outputs
    }

    pub fn unary(self, operator: &str) -> Self {
        self.apply(operator, &[], &[])
    }

    pub fn binary(self, operator: &str, other: impl Operand<'g>) -> Self {
        self.apply(operator, &[other.value_in(self.graph)], &[])
    }

    pub fn min(self, other: impl Operand<'g>) -> Self {
        self.binary("Min", other)
    }

    pub fn max(self, other: impl Operand<'g>) -> Self {
        self.binary("Max", other)
    }

    pub fn less(self, other: impl Operand<'g>) -> Self {
        self.binary("Less", other)
    }

    pub fn greater(self, other: impl Operand<'g>) -> Self {
        self.binary("Greater", other)
    }

    pub fn equals(self, other: impl Operand<'g>) -> Self {
        self.binary("Equal", other)
    }

    pub fn and(self, other: Self) -> Self {
        self.binary("And", other)
    }

    pub fn or(self, other: Self) -> Self {
        self.binary("Or", other)
    }

    /// `then` where this is true, and `otherwise` elsewhere.
    pub fn choose(self, then: impl Operand<'g>, otherwise: impl Operand<'g>) -> Self {
        self.apply("Where", &[then.value_in(self.graph), otherwise.value_in(self.graph)], &[])
    }

    /// It rounds towards zero.
    pub fn int(self) -> Self {
        self.cast(DataType::INT64)
    }

    pub fn float(self) -> Self {
        self.cast(DataType::FLOAT)
    }

    pub fn double(self) -> Self {
        self.cast(DataType::DOUBLE)
    }

    fn cast(self, kind: DataType) -> Self {
        self.apply("Cast", &[], &[("to", Attribute::Int(kind.0.into()))])
    }

    /// The size of an axis, as a scalar.
    pub fn size(self, axis: i64) -> Self {
        self.unary("Shape").gather(0, axis)
    }

    /// A 0 keeps the size of its axis, and a -1 takes what is left.
    pub fn reshape(self, shape: &[i64]) -> Self {
        self.binary("Reshape", self.graph.ints(shape))
    }

    /// Inserts axes of size 1 at these places.
    pub fn unsqueeze(self, axes: &[i64]) -> Self {
        self.binary("Unsqueeze", self.graph.ints(axes))
    }

    pub fn transpose(self, order: &[i64]) -> Self {
        self.apply("Transpose", &[], &[("perm", Attribute::Ints(order))])
    }

    /// A negative `end` counts from the end, and one beyond the end stands for it.
    pub fn slice(self, axis: i64, start: i64, end: i64) -> Self {
        self.apply("Slice", &[start, end, axis].map(|number| self.graph.ints(&[number])), &[])
    }

    pub fn gather(self, axis: i64, indices: impl Operand<'g>) -> Self {
        self.apply("Gather", &[indices.value_in(self.graph)], &[("axis", Attribute::Int(axis))])
    }

    pub fn concat(self, axis: i64, other: Self) -> Self {
        self.apply("Concat", &[other], &[("axis", Attribute::Int(axis))])
    }

    /// Sums an axis away.
    pub fn sum(self, axis: i64) -> Self {
        self.apply("ReduceSum", &[self.graph.ints(&[axis])], &[("keepdims", Attribute::Int(0))])
    }

    /// For each element, the sum of those before it along an axis.
    pub fn sum_before(self, axis: i64) -> Self {
        self.apply("CumSum", &[axis.value_in(self.graph)], &[("exclusive", Attribute::Int(1))])
    }

    fn name(self) -> String {
        self.graph.names.borrow()[self.index].clone()
    }
}

fn declaration(name: &str, kind: DataType, axes: &[&str]) -> ValueInfoProto {
    let dim = axes.iter().map(|&axis| Dimension { dim_param: Some(axis.into()), dim_value: None }).collect();
    let tensor = TypeProtoTensor { elem_type: Some(kind), shape: Some(TensorShapeProto { dim }) };
    ValueInfoProto { name: Some(name.into()), r#type: Some(TypeProto { tensor_type: Some(tensor), sequence: None }) }
}
