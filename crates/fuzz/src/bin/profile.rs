//! A profile is refused, or else written in a form that reads back the same.

#![no_main]

use memopt_explain::{Profile, ProfileError};

fn rewrite(file: &[u8]) -> Result<Vec<u8>, ProfileError> {
    let mut profile = Profile::default();
    profile.add(file)?;
    Ok(profile.to_bytes())
}

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if let Ok(written) = rewrite(file) {
        assert_eq!(rewrite(&written).expect("what is written can be read"), written);
    }
});
