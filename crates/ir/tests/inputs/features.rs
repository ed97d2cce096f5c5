use std::sync::atomic::{AtomicU64, Ordering};

pub static NAMES: [(&str, u128); 2] = [("zéro", 0), ("max", u128::MAX)];
thread_local!(static DEPTH: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });

pub fn total(items: Vec<Box<dyn Fn(u128) -> Option<f32>>>, calls: &AtomicU64) -> Result<f32, String> {
    DEPTH.set(DEPTH.get() + 1);
    let mut sum = 0.1;
    for (index, item) in items.iter().enumerate() {
        calls.fetch_add(1, Ordering::AcqRel);
        sum += item(NAMES[index].1).ok_or_else(|| format!("item {index} failed"))?;
    }
    Ok(sum)
}
