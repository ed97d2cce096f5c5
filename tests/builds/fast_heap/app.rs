use std::collections::BTreeMap;
use std::ffi::c_char;
use std::hint::black_box;
use std::sync::mpsc;

#[cfg(feature = "own")]
#[global_allocator]
static ALLOCATOR: std::alloc::System = std::alloc::System;

#[repr(align(128))]
struct Aligned(#[allow(dead_code)] u8);

unsafe extern "C" {
    fn strdup(text: *const c_char) -> *mut c_char;
    fn malloc_usable_size(block: *mut c_char) -> usize;
}

fn main() {
    let (sender, receiver) = mpsc::sync_channel(100);
    std::thread::spawn(move || (0..20_000).for_each(|n| sender.send((n, "x".repeat(n % 300))).unwrap()));
    let mut words = BTreeMap::new();
    for (n, word) in receiver {
        assert!(word.len() == n % 300 && word.bytes().all(|byte| byte == b'x'));
        assert_eq!((&raw const *black_box(Box::new(Aligned(1)))).addr() % 128, 0);
        words.insert(n % 777, black_box(Box::new(word)));
    }
    // FFI code gives the length as the capacity. The large block must not come back as a small one.
    let large = black_box(vec![1u8; 65536]).leak().as_mut_ptr();
    // SAFETY: the system's allocator ignores the size of a release.
    drop(unsafe { Vec::from_raw_parts(large, 20, 20) });
    let small = black_box(vec![1u8; 20]);
    assert_ne!(small.as_ptr(), large);
    assert!(black_box(Vec::<u8>::new()).try_reserve(black_box(1 << 60)).is_err());
    // SAFETY: the text ends with a zero, and the block is from `malloc`.
    let smallest = unsafe { malloc_usable_size(strdup(black_box(c"".as_ptr()))) };
    println!("{}", if smallest == 16 { "fast" } else { "other" });
}
