//! The symbols of an input of a link, whether it is an object, bitcode, an archive or a shared library.
//!
//! What cannot be read is left to the linker.

use std::fs::{self, File};
use std::path::Path;

use bstr::ByteSlice;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectKind, ObjectSymbol, ReadCache};

use crate::bitstream::{self, Symbol};

/// The first global symbol that the file defines and that `is_sought`.
pub fn find_definition(path: &Path, is_sought: fn(&[u8]) -> bool) -> Option<String> {
    if !path.is_file() {
        return None;
    }
    let first = |names: &mut dyn Iterator<Item = &[u8]>| {
        names.filter(|name| is_sought(name)).map(|name| String::from_utf8_lossy(name).into_owned()).next()
    };
    // Archives can be very large, and their index says it all.
    let file = ReadCache::new(File::open(path).ok()?);
    if let Ok(archive) = ArchiveFile::parse(&file) {
        return first(&mut archive.symbols().ok()??.flatten().map(|symbol| symbol.name()));
    }
    let bytes = fs::read(path).ok()?;
    first(&mut global_symbols(&bytes)?.iter().filter(|symbol| symbol.is_defined).map(|symbol| symbol.name))
}

/// Whether the file refers to a symbol that it does not define. An archive does if any of its members does.
pub fn refers_to(path: &Path, name: &str) -> bool {
    let read = |path: &Path| if path.is_file() { fs::read(path).unwrap_or_default() } else { Vec::new() };
    let is_in = |bytes: &[u8]| {
        let is_reference = |symbol: &Symbol<'_>| !symbol.is_defined && symbol.name == name.as_bytes();
        global_symbols(bytes).is_some_and(|symbols| symbols.iter().any(is_reference))
    };
    let bytes = read(path);
    let Ok(archive) = ArchiveFile::parse(&*bytes) else { return is_in(&bytes) };
    archive.members().map_while(Result::ok).any(|member| {
        if member.is_thin() {
            is_in(&read(&path.with_file_name(member.name().to_path_lossy().as_os_str())))
        } else {
            member.data(&*bytes).is_ok_and(is_in)
        }
    })
}

fn global_symbols(bytes: &[u8]) -> Option<Vec<Symbol<'_>>> {
    if bitstream::is_bitcode(bytes) {
        return Some(bitstream::global_symbols(bytes)?.collect());
    }
    let object = object::File::parse(bytes).ok()?;
    let symbols = if object.kind() == ObjectKind::Dynamic { object.dynamic_symbols() } else { object.symbols() };
    let global = symbols.filter(|symbol| symbol.is_global());
    Some(global.filter_map(|it| Some(Symbol { name: it.name_bytes().ok()?, is_defined: !it.is_undefined() })).collect())
}
