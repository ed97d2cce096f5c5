//! A MIR file is refused with a place and a cause, or else merged to one that is accepted in turn.

#![no_main]

use memopt_mir::merge_tails;

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    match merge_tails(source) {
        Ok(merged) => drop(merge_tails(&merged.text).expect("what is written can be read")),
        Err(error) => assert!(error.offset <= source.len() && !error.message.is_empty()),
    }
});
