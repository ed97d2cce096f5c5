//! The symbols that an input of a link defines, whether it is an object, bitcode, an archive or a shared library.

use std::fs::{self, File};
use std::path::Path;

use object::read::archive::ArchiveFile;
use object::{Object, ObjectKind, ObjectSymbol, ReadCache};

use crate::bitstream;

/// The first global symbol that the file defines and that `is_sought`. What cannot be read is left to the linker.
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
    if bitstream::is_bitcode(&bytes) {
        return first(&mut bitstream::defined_symbols(&bytes)?);
    }
    let object = object::File::parse(&*bytes).ok()?;
    let symbols = if object.kind() == ObjectKind::Dynamic { object.dynamic_symbols() } else { object.symbols() };
    let defined = symbols.filter(|symbol| symbol.is_global() && !symbol.is_undefined());
    first(&mut defined.filter_map(|symbol| symbol.name_bytes().ok()))
}
