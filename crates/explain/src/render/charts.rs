//! Draws the summary and the layout of a struct in text.

use crate::layout::{Field, Heat, Layout};
use crate::summary::Summary;
use crate::words::{self, percent};

/// How many characters a bar has for all of the time.
const BAR_WIDTH: f64 = 20.0;
/// How many cache lines of a struct are drawn, and how many of its fields are listed.
const MOST_LINES: usize = 8;
const MOST_FIELDS: usize = 16;

pub(super) fn summary(summary: &Summary) -> String {
    let mut text = "Where memory takes time, as estimated from the profile:\n".to_owned();
    for part in &summary.parts {
        let bar = "#".repeat((part.share * BAR_WIDTH).round() as usize);
        let width = BAR_WIDTH as usize;
        text += &format!("  {:17} {:>10}  {bar:.<width$}  {}\n", part.label, percent(part.share), part.detail);
    }
    text + "\n"
}

fn symbol(heat: Heat) -> char {
    match heat {
        Heat::Hot => '#',
        Heat::Cold => '-',
        Heat::Padding => '.',
    }
}

/// A row for each cache line, with a character for each byte, and then the fields.
pub(super) fn layout(layout: &Layout) -> Vec<String> {
    let mut lines = vec![format!("`{}`, in cache lines (# hot, - cold, . padding):", layout.name)];
    let line_size = layout.line_size as usize;
    let bytes = layout.fields.iter().flat_map(|field| std::iter::repeat_n(symbol(field.heat), field.size as usize));
    let bytes: Vec<char> = bytes.take(MOST_LINES * line_size).collect();
    for (index, line) in bytes.chunks(line_size).enumerate() {
        lines.push(format!("{:>5} |{}|", index * line_size, String::from_iter(line)));
    }
    if layout.size > bytes.len() as u64 {
        lines.push(format!("      and {} bytes more", layout.size - bytes.len() as u64));
    }
    let is_listed = |&(index, field): &(usize, &Field)| index < MOST_FIELDS || field.heat == Heat::Hot;
    for (_, field) in layout.fields.iter().enumerate().filter(is_listed) {
        let name = field.name.as_deref().unwrap_or("(padding)");
        lines.push(format!("{:>5}  {} {name}: {}", field.offset, symbol(field.heat), words::bytes(field.size)));
    }
    lines
}
