//! Boosted trees that say how much each input added.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Forest {
    pub bias: f32,
    /// Each tree's root comes first, and every node before its children.
    pub trees: Vec<Vec<Node>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Node {
    /// The mean output for the training mail that came this way.
    pub value: f32,
    pub input: u16,
    pub threshold: f32,
    /// Below the threshold, and from it up. Both are 0 in a leaf.
    pub children: [u16; 2],
}

impl Forest {
    /// The log-odds of junk. Each step down a tree is added to the share of the input that decided it.
    pub fn score(&self, inputs: &[f32], shares: &mut [f32]) -> f32 {
        let leaf_value = |tree: &Vec<Node>| {
            let mut node = &tree[0];
            while node.children[0] != 0 {
                let input = usize::from(node.input);
                let child =
                    &tree[usize::from(node.children[usize::from(inputs[input] >= node.threshold)])];
                shares[input] += child.value - node.value;
                node = child;
            }
            node.value
        };
        self.bias + self.trees.iter().map(leaf_value).sum::<f32>()
    }

    /// Whether every walk ends at a leaf and reads only the first `inputs` inputs.
    pub fn is_sound(&self, inputs: usize) -> bool {
        self.trees.iter().all(|tree| {
            let is_sound = |(at, node): (usize, &Node)| {
                let leads_on =
                    node.children.iter().all(|&child| (at + 1..tree.len()).contains(&child.into()));
                node.children[0] == 0 || (leads_on && usize::from(node.input) < inputs)
            };
            !tree.is_empty() && tree.iter().enumerate().all(is_sound)
        })
    }
}
