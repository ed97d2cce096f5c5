//! A comparison for people: a table, the functions that changed, and one sentence.

use indicatif::HumanBytes;
use memopt_driver::compare::{CONFIDENCE, Comparison, Figures, Interval, Outcome, Variant, Verdict};

pub fn report(comparison: &Comparison, is_cpu_time: bool) -> String {
    let outcomes = own_outcomes(&comparison.outcomes);
    let mut paragraphs = vec![table(comparison, &outcomes, is_cpu_time)];
    for outcome in outcomes.iter().filter(|outcome| !outcome.functions.is_empty()) {
        let mut lines = vec![format!("What gained and lost most {}, as a share of the plain run:", outcome.variant)];
        for function in &outcome.functions {
            lines.push(format!("{:>8}  {}", percent(1.0 + function.change), function.name));
        }
        paragraphs.push(lines.join("\n"));
    }
    let (rounds, confidence) = (comparison.rounds, 100.0 * CONFIDENCE);
    let checked = if comparison.outputs_checked { " The outputs agree." } else { "" };
    let method = format!("Run times are medians of {rounds} rounds, with {confidence}% confidence intervals.{checked}");
    paragraphs.push([&[method][..], &comparison.notes].concat().join("\n"));
    paragraphs.push(conclusion(&comparison.outcomes));
    paragraphs.join("\n\n") + "\n"
}

/// Without a fast heap that stepped aside, whose figures are memopt's.
fn own_outcomes(outcomes: &[Outcome]) -> Vec<&Outcome> {
    outcomes.iter().filter(|outcome| outcome.same_code_as != Some(Variant::Memopt)).collect()
}

fn table(Comparison { plain, memory_floor, .. }: &Comparison, outcomes: &[&Outcome], is_cpu_time: bool) -> String {
    let run_label = if is_cpu_time { "Run time (CPU)" } else { "Run time" };
    let bytes = |count: f64| HumanBytes(count as u64).to_string();
    let is_measured = |figures: &Figures| figures.peak_bytes > *memory_floor;
    let peak = |figures: &Figures| match is_measured(figures) {
        true => bytes(figures.peak_bytes),
        false => format!("at most {}", bytes(figures.peak_bytes)),
    };
    let mut columns = vec![
        ["", run_label, "Peak memory", "Code size", "Build time (CPU)"].map(str::to_owned),
        [
            Variant::Plain.to_string(),
            seconds(plain.run_seconds),
            peak(plain),
            bytes(plain.code_bytes),
            seconds(plain.build_seconds),
        ],
    ];
    for Outcome { variant, figures, run_time: Interval { ratio, low, high }, .. } in outcomes {
        columns.push([
            variant.to_string(),
            format!("{} ({} to {})", percent(*ratio), percent(*low), percent(*high)),
            if is_measured(plain) && is_measured(figures) {
                percent(figures.peak_bytes / plain.peak_bytes)
            } else {
                peak(figures)
            },
            percent(figures.code_bytes / plain.code_bytes),
            percent(figures.build_seconds / plain.build_seconds),
        ]);
    }
    let mut rows = vec![String::new(); columns[0].len()];
    for column in columns {
        let width = column.iter().map(String::len).max().unwrap_or(0);
        rows.iter_mut().zip(column).for_each(|(row, cell)| *row += &format!("{cell:width$}   "));
    }
    rows.iter().map(|row| row.trim_end()).collect::<Vec<_>>().join("\n")
}

fn percent(ratio: f64) -> String {
    format!("{:+.1}%", 100.0 * (ratio - 1.0))
}

fn seconds(seconds: f64) -> String {
    if seconds < 1.0 { format!("{:.1} ms", 1000.0 * seconds) } else { format!("{seconds:.2} s") }
}

/// Both variants are held against the plain build, never against each other.
pub fn conclusion(outcomes: &[Outcome]) -> String {
    let effect = |outcome: &&Outcome| {
        let change = 100.0 * (outcome.run_time.ratio - 1.0).abs();
        match outcome.verdict {
            Verdict::Faster => format!("the program takes {change:.0}% less time"),
            Verdict::Slower => format!("the program takes {change:.0}% more time"),
            Verdict::NoDifference => "there is no measurable difference".to_owned(),
        }
    };
    match &own_outcomes(outcomes).iter().map(effect).collect::<Vec<_>>()[..] {
        [alone, both] if alone == both => format!("With memopt, {alone}, with or without the fast heap."),
        [alone, both] => {
            let both = if alone.starts_with("the program") { both.replace("the program", "it") } else { both.clone() };
            format!("With memopt, {alone}, and with the fast heap as well, {both}.")
        }
        effects => format!("With memopt, {}.", effects.concat()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(variant: Variant, ratio: f64, same_code_as: Option<Variant>) -> Outcome {
        let run_time = Interval { ratio, low: ratio - 0.02, high: ratio + 0.02 };
        let figures = Figures { run_seconds: ratio, peak_bytes: 1.0, code_bytes: 1.0, build_seconds: 1.0 };
        Outcome { variant, figures, run_time, verdict: run_time.verdict(), same_code_as, functions: Vec::new() }
    }

    #[test]
    fn a_peak_that_is_too_low_to_measure_is_an_upper_bound() {
        let outcomes = vec![outcome(Variant::Memopt, 0.9, None)];
        let plain = Figures { peak_bytes: 4.0, ..outcomes[0].figures };
        let mut comparison =
            Comparison { plain, outcomes, rounds: 11, memory_floor: 0.0, outputs_checked: true, notes: Vec::new() };
        assert!(report(&comparison, false).contains("\nPeak memory        4 B              -75.0%\n"));
        comparison.memory_floor = 1.0;
        assert!(report(&comparison, false).contains("\nPeak memory        4 B              at most 1 B\n"));
    }

    #[test]
    fn the_sentence_says_what_each_variant_does() {
        for (alone, both, same_code_as, expected) in [
            (
                0.9,
                0.75,
                None,
                "the program takes 10% less time, and with the fast heap as well, it takes 25% less time",
            ),
            (1.01, 0.99, None, "there is no measurable difference, with or without the fast heap"),
            (1.05, 1.05, Some(Variant::Memopt), "the program takes 5% more time"),
            (
                1.0,
                0.8,
                None,
                "there is no measurable difference, and with the fast heap as well, the program takes 20% less time",
            ),
        ] {
            let outcomes = [outcome(Variant::Memopt, alone, None), outcome(Variant::FastHeap, both, same_code_as)];
            assert_eq!(conclusion(&outcomes), format!("With memopt, {expected}."));
        }
    }
}
