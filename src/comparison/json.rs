//! A comparison as JSON.

use memopt_driver::compare::{CONFIDENCE, Comparison, Figures, Outcome, Variant};
use serde_json::{Value, json};

pub fn report(comparison: &Comparison, is_cpu_time: bool) -> String {
    let variants: Vec<_> = comparison.outcomes.iter().map(|outcome| variant(outcome, &comparison.plain)).collect();
    let document = json!({
        "version": 1,
        "clock": if is_cpu_time { "cpu" } else { "wall" },
        "confidence": CONFIDENCE,
        "rounds": comparison.rounds,
        "memory_floor": comparison.memory_floor,
        "outputs_checked": comparison.outputs_checked,
        "variants": variants,
        "notes": comparison.notes,
        "conclusion": super::text::conclusion(&comparison.outcomes),
    });
    format!("{document:#}\n")
}

fn variant(outcome: &Outcome, plain: &Figures) -> Value {
    let Outcome { figures, run_time, .. } = outcome;
    let against = |value: f64, plain: f64| json!({ "ratio": value / plain, "value": value, "plain": plain });
    json!({
        "name": outcome.variant.name(),
        "verdict": outcome.verdict,
        "same_code_as": outcome.same_code_as.map(Variant::name),
        "run_time": {
            "ratio": run_time.ratio,
            "low": run_time.low,
            "high": run_time.high,
            "value": figures.run_seconds,
            "plain": plain.run_seconds,
        },
        "peak_memory": against(figures.peak_bytes, plain.peak_bytes),
        "code_size": against(figures.code_bytes, plain.code_bytes),
        "build_time": against(figures.build_seconds, plain.build_seconds),
        "functions": outcome.functions,
    })
}
