//! The functions that the library needs of the LLVM in its process.
//!
//! They are looked up by name, so building needs no LLVM, and the library can be loaded where there is none. Nothing here
//! depends on the layout of a class.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ops::Deref;
use std::sync::OnceLock;
use std::{mem, ptr};

/// A live module that no other thread is using, and nor is its context. Only LLVM makes these.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Module(*mut c_void);

type Context = *mut c_void;
type Buffer = *mut c_void;

/// glibc's `RTLD_DEFAULT` and `RTLD_NEXT`.
const ANYWHERE: isize = 0;
pub const AFTER_THIS_LIBRARY: isize = -1;

/// `LLVMReturnStatusAction`
const RETURN_STATUS: c_int = 2;

unsafe extern "C" {
    fn dlsym(scope: isize, name: *const c_char) -> *mut c_void;
    safe fn _exit(status: c_int) -> !;
}

/// # Safety
///
/// `F` must be a pointer to a function of the symbol's type.
pub unsafe fn symbol<F>(scope: isize, name: &CStr) -> Option<F> {
    // SAFETY: the name ends in a zero, and the caller answers for the type.
    unsafe {
        let address = dlsym(scope, name.as_ptr());
        (!address.is_null()).then(|| mem::transmute_copy(&address))
    }
}

macro_rules! functions {
    ($($field:ident = $($name:literal)|+: fn($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Llvm {
            $($field: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Llvm {
            /// `None` unless the process exports them all.
            pub fn find() -> Option<&'static Self> {
                static FOUND: OnceLock<Option<Llvm>> = OnceLock::new();
                // SAFETY: the types are those of LLVM's C interface, or are spelled in the mangled names.
                let find = || unsafe { Some(Self { $($field: None$(.or_else(|| symbol(ANYWHERE, $name)))+?,)* }) };
                FOUND.get_or_init(find).as_ref()
            }
        }
    };
}

functions! {
    context = c"LLVMGetModuleContext": fn(Module) -> Context;
    identifier = c"LLVMGetModuleIdentifier": fn(Module, *mut usize) -> *const c_char;
    debug_version = c"LLVMGetModuleDebugMetadataVersion": fn(Module) -> c_uint;
    strip = c"LLVMStripModuleDebugInfo": fn(Module) -> c_int;
    print = c"LLVMPrintModuleToString": fn(Module) -> *mut c_char;
    verify = c"LLVMVerifyModule": fn(Module, c_int, *mut *mut c_char) -> c_int;
    dispose_message = c"LLVMDisposeMessage": fn(*mut c_char);
    discards_names = c"LLVMContextShouldDiscardValueNames": fn(Context) -> c_int;
    set_discards_names = c"LLVMContextSetDiscardValueNames": fn(Context, c_int);
    buffer = c"LLVMCreateMemoryBufferWithMemoryRange": fn(*const u8, usize, *const c_char, c_int) -> Buffer;
    // Only the older one frees the buffer, which is a few words.
    parse = c"LLVMParseIRInContext2" | c"LLVMParseIRInContext": fn(Context, Buffer, *mut Module, *mut *mut c_char) -> c_int;
    remove_unfinished_files = c"_ZN4llvm3sys20RunInterruptHandlersEv": fn();
}

/// A string that LLVM has allocated.
pub struct Message<'a> {
    llvm: &'a Llvm,
    start: *mut c_char,
}

impl Deref for Message<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: it ends in a zero, and lives until it is dropped.
        unsafe { CStr::from_ptr(self.start) }.to_bytes()
    }
}

impl Drop for Message<'_> {
    fn drop(&mut self) {
        // SAFETY: nothing else frees it.
        unsafe { (self.llvm.dispose_message)(self.start) }
    }
}

impl Llvm {
    pub fn strip_debug_information(&self, module: Module) {
        // SAFETY: the module is live.
        unsafe { (self.strip)(module) };
    }

    pub fn print(&self, module: Module) -> Message<'_> {
        // SAFETY: the module is live.
        Message { llvm: self, start: unsafe { (self.print)(module) } }
    }

    /// A verified module with the context and the identifier of `old`, or else the first line of LLVM's complaint.
    pub fn parse_beside(&self, old: Module, mut text: Vec<u8>) -> Result<Module, String> {
        let length = text.len();
        text.push(0);
        let (mut new, mut complaint) = (Module(ptr::null_mut()), ptr::null_mut());
        // SAFETY: the text ends in the zero that the lexer needs, and outlives the parser. `new` is used only if the
        // parser has succeeded, and so has set it.
        let is_valid = unsafe {
            let context = (self.context)(old);
            let buffer = (self.buffer)(text.as_ptr(), length, (self.identifier)(old, &mut 0), 1);
            // The parser needs the names of values.
            let discards_names = (self.discards_names)(context);
            (self.set_discards_names)(context, 0);
            let is_parsed = (self.parse)(context, buffer, &mut new, &mut complaint) == 0;
            (self.set_discards_names)(context, discards_names);
            // The parser has already verified a module with debug information.
            is_parsed && ((self.debug_version)(new) != 0 || (self.verify)(new, RETURN_STATUS, &mut complaint) == 0)
        };
        let complaint = (!complaint.is_null()).then(|| Message { llvm: self, start: complaint });
        match complaint.filter(|_| !is_valid) {
            Some(complaint) => Err(String::from_utf8_lossy(&complaint).lines().next().unwrap_or_default().to_owned()),
            None => Ok(new),
        }
    }

    /// Ends the compiler as an interrupt would. Its own way to fail prints a stack, and runs destructors under its threads.
    pub fn fail(&self) -> ! {
        // SAFETY: LLVM calls it from signal handlers, so it may run at any time.
        unsafe { (self.remove_unfinished_files)() };
        _exit(1)
    }
}
