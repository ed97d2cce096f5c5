//! Skew-binary jump pointers: one extra word a tree node finds any ancestor in logarithmic time.

/// A node's place in a tree whose nodes are numbered. The root is its own parent.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Link {
    pub parent: u32,
    pub jump: u32,
    pub depth: u32,
}

impl Link {
    /// The link of a new child of `parent`.
    #[inline]
    pub fn below(parent: u32, link: impl Fn(u32) -> Link) -> Link {
        let above = link(parent);
        let landing = link(above.jump);
        let doubles = above.depth - landing.depth == landing.depth - link(landing.jump).depth;
        Link { parent, jump: if doubles { landing.jump } else { parent }, depth: above.depth + 1 }
    }
}

/// The nearest of `node` and its ancestors that is `high_enough`. That must hold from there up to the root.
#[inline]
pub(crate) fn climb(mut node: u32, link: impl Fn(u32) -> Link, high_enough: impl Fn(u32) -> bool) -> u32 {
    while !high_enough(node) {
        let Link { parent, jump, .. } = link(node);
        node = if high_enough(jump) { parent } else { jump };
    }
    node
}
