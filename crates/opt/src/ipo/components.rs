//! Tarjan's strongly connected components, without recursion.

use memopt_ir::GlobalId;

/// The low link of a node whose component has been emitted. It lowers no other.
const EMITTED: u32 = u32::MAX;
const UNVISITED: u32 = 0;

/// A node on the path of the depth-first search.
struct Frame<'a> {
    node: GlobalId,
    visit: u32,
    /// Where in the list of finished nodes its component would start.
    first_member: usize,
    successors_left: &'a [GlobalId],
}

/// Emits each component that the roots reach, successors first. The members of one come in post-order.
pub(super) fn for_each<'a>(
    node_count: usize,
    roots: &[GlobalId],
    successors: impl Fn(GlobalId) -> &'a [GlobalId],
    mut emit: impl FnMut(&[GlobalId]),
) {
    let mut low_links = vec![UNVISITED; node_count];
    let mut path: Vec<Frame<'a>> = Vec::new();
    let mut finished = Vec::new();
    let mut visits = 0;
    for &root in roots {
        let mut entered = Some(root).filter(|root| low_links[root.index()] == UNVISITED);
        loop {
            if let Some(node) = entered.take() {
                visits += 1;
                low_links[node.index()] = visits;
                path.push(Frame {
                    node,
                    visit: visits,
                    first_member: finished.len(),
                    successors_left: successors(node),
                });
            }
            let Some(frame) = path.last_mut() else { break };
            let own = frame.node.index();
            match frame.successors_left.first() {
                Some(&next) if low_links[next.index()] == UNVISITED => entered = Some(next),
                Some(&next) => {
                    low_links[own] = low_links[own].min(low_links[next.index()]);
                    frame.successors_left = &frame.successors_left[1..];
                }
                None => {
                    finished.push(frame.node);
                    if low_links[own] == frame.visit {
                        emit(&finished[frame.first_member..]);
                        for member in finished.drain(frame.first_member..) {
                            low_links[member.index()] = EMITTED;
                        }
                    }
                    path.pop();
                }
            }
        }
    }
}
