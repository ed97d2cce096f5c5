//! Each analysis against its definition on random graphs, and on very large ones.

mod definitions;
mod random;
mod scale;
