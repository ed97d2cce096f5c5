//! A pipeline is refused in one line, or else printed in a form that reads back the same.

#![no_main]

use memopt_opt::Pipeline;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    match String::from_utf8_lossy(text).parse::<Pipeline>() {
        Ok(pipeline) => {
            let printed = pipeline.to_string();
            assert_eq!(printed.parse::<Pipeline>().expect("what is printed can be read").to_string(), printed);
        }
        Err(error) => assert_eq!(error.to_string().lines().count(), 1),
    }
});
