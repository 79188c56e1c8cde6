//! Writes an ONNX model with one input and one output.

use prost::Message;
use tract_onnx::pb::{
    AttributeProto, GraphProto, ModelProto, NodeProto, OperatorSetIdProto, TensorProto,
    TensorShapeProto, TypeProto, ValueInfoProto,
    attribute_proto::AttributeType,
    tensor_proto::DataType,
    tensor_shape_proto::{Dimension, dimension},
    type_proto,
};

pub const INPUT: &str = "input";
const OPERATOR_SET: i64 = 13;

pub enum Attribute {
    Int(i64),
    Ints(Vec<i64>),
}

#[derive(Default)]
pub struct Graph(GraphProto);

impl Graph {
    /// Returns the constant's name.
    pub fn constant(&mut self, shape: &[usize], values: Vec<f32>) -> String {
        let name = format!("constant{}", self.0.initializer.len());
        self.0.initializer.push(TensorProto {
            name: name.clone(),
            dims: shape.iter().map(|&size| size as i64).collect(),
            data_type: DataType::Float.into(),
            float_data: values,
            ..TensorProto::default()
        });
        name
    }

    /// Returns the name of the operator's first output.
    pub fn apply(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attributes: Vec<(&str, Attribute)>,
    ) -> String {
        let name = format!("{operator}{}", self.0.node.len());
        let attribute = |(name, value): (&str, Attribute)| {
            let named = AttributeProto { name: name.into(), ..AttributeProto::default() };
            match value {
                Attribute::Int(i) => {
                    AttributeProto { r#type: AttributeType::Int.into(), i, ..named }
                }
                Attribute::Ints(ints) => {
                    AttributeProto { r#type: AttributeType::Ints.into(), ints, ..named }
                }
            }
        };
        self.0.node.push(NodeProto {
            op_type: operator.into(),
            input: inputs.iter().map(|&input| input.into()).collect(),
            output: vec![name.clone()],
            attribute: attributes.into_iter().map(attribute).collect(),
            ..NodeProto::default()
        });
        name
    }

    /// Takes each feature's largest value along `axes`, and weighs those into the one output.
    pub fn finish(
        mut self,
        input_shape: &[usize],
        features: &str,
        axes: Vec<i64>,
        weights: Vec<f32>,
        bias: f32,
    ) -> Vec<u8> {
        let attributes = vec![("axes", Attribute::Ints(axes)), ("keepdims", Attribute::Int(0))];
        let peaks = self.apply("ReduceMax", &[features], attributes);
        let (weights, bias) =
            (self.constant(&[weights.len(), 1], weights), self.constant(&[1], vec![bias]));
        let output = self.apply("Gemm", &[&peaks, &weights, &bias], Vec::new());
        let (input, output) = (vec![value(INPUT, input_shape)], vec![value(&output, &[1, 1])]);
        let model = ModelProto {
            ir_version: 7,
            producer_name: "weir".into(),
            opset_import: vec![OperatorSetIdProto { domain: String::new(), version: OPERATOR_SET }],
            graph: Some(GraphProto { name: "weir".into(), input, output, ..self.0 }),
            ..ModelProto::default()
        };
        model.encode_to_vec()
    }
}

fn value(name: &str, shape: &[usize]) -> ValueInfoProto {
    let dimension = |&size: &usize| Dimension {
        value: Some(dimension::Value::DimValue(size as i64)),
        ..Dimension::default()
    };
    let shape = Some(TensorShapeProto { dim: shape.iter().map(dimension).collect() });
    let tensor = type_proto::Value::TensorType(type_proto::Tensor {
        elem_type: DataType::Float.into(),
        shape,
    });
    let r#type = Some(TypeProto { value: Some(tensor), ..TypeProto::default() });
    ValueInfoProto { name: name.into(), r#type, ..ValueInfoProto::default() }
}
