//! Lends heap blocks to `dyn` callees. Some keep the pointer, of a block that is then leaked, and some panic.

use std::hint::black_box;
use std::panic::catch_unwind;
use std::sync::Mutex;
static KEPT: Mutex<Vec<&'static [u64]>> = Mutex::new(Vec::new());
static mut RAW: *const u64 = std::ptr::null();
#[inline(never)]
fn scribble() {
    black_box(&mut [0x55u8; 4096]);
}
#[inline(never)]
fn sum(s: &[u64]) -> u64 {
    if s.len() == 7 {
        panic!("seven")
    }
    s.iter().sum()
}
#[inline(never)]
fn stash(s: &[u64]) -> u64 {
    unsafe { RAW = s.as_ptr() };
    0
}
#[inline(never)]
fn plain(n: u64, f: &dyn Fn(&[u64]) -> u64) -> u64 {
    let mut v = Vec::new();
    for i in 0..n {
        v.push(i)
    }
    f(&v)
}
#[inline(never)]
fn leaky(n: u64, f: &dyn Fn(&'static [u64])) {
    let mut v = Vec::new();
    for i in 0..n {
        v.push(i)
    }
    if n % 3 == 0 {
        f(v.leak())
    } else {
        black_box(sum(&v));
    }
}
#[inline(never)]
fn forgets(n: u64, f: &dyn Fn(&[u64]) -> u64) {
    let v = vec![n; n as usize % 5 + 1];
    if f(&v) == 0 {
        std::mem::forget(v)
    }
}
#[inline(never)]
fn boxed(n: u64, f: &dyn Fn(&[u64]) -> u64) -> u64 {
    let b = Box::new([n, n + 1, n + 2]);
    f(&b[..])
}
#[inline(never)]
fn text(n: u64, f: &dyn Fn(&str) -> u64) -> u64 {
    let mut s = String::new();
    for i in 0..n {
        s.push((b'a' + i as u8 % 26) as char);
        if i % 9 == 0 {
            s.push_str("--")
        }
    }
    f(&s)
}
#[inline(never)]
fn collected(n: u64, f: &dyn Fn(&[u64]) -> u64) -> u64 {
    let v: Vec<u64> = (0..n).filter(|i| i % 2 == 0).collect();
    f(&v)
}
#[inline(never)]
fn sized(n: u64, f: &dyn Fn(&[u64]) -> u64) -> u64 {
    let mut v = Vec::with_capacity(n as usize);
    v.extend(0..n);
    f(&v)
}
#[inline(never)]
fn nested(n: u64) -> u64 {
    let mut v = Vec::new();
    for i in 0..n {
        v.push(i.to_string())
    }
    v.iter().map(|s| s.len() as u64).sum()
}
#[inline(never)]
fn upper(s: &str) -> bool {
    s.to_ascii_uppercase() == black_box("ABC")
}
#[inline(never)]
fn consumed(n: u64) -> u64 {
    let v: Vec<u64> = (0..n).collect();
    let mut total = 0;
    for x in v {
        total += black_box(x)
    }
    total
}
fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let mut total = 0u64;
    for n in 0..black_box(60) {
        total += catch_unwind(|| plain(n, black_box(&sum))).unwrap_or(1);
        let _ = catch_unwind(|| leaky(n, black_box(&|s| KEPT.lock().unwrap().push(s))));
        forgets(n, black_box(&stash));
        scribble();
        total += unsafe { *RAW };
        total += boxed(n, black_box(&sum)) + text(n, black_box(&|s: &str| s.bytes().map(u64::from).sum()));
        total += catch_unwind(|| collected(n, black_box(&sum)) + sized(n, black_box(&sum))).unwrap_or(2)
            + nested(n)
            + upper(black_box("abc")) as u64
            + consumed(n);
    }
    scribble();
    println!("{total} {}", KEPT.lock().unwrap().iter().flat_map(|s| s.iter()).sum::<u64>());
}
