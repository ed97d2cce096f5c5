//! The route for a rustc that cannot take the shim, because its LLVM is linked statically.
//!
//! rustc is asked to keep the final bitcode of each object, and `llc` makes the object again from the transformed module.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow};
use bstr::ByteSlice;
use object::read::archive::ArchiveFile;
use object::{BinaryFormat, Object as _, ObjectSection};
use serde::{Deserialize, Serialize};

use self::codegen::Codegen;
use super::rustc::Arguments;
use super::unit::Unit;
use crate::process::{self, Scratch};
use crate::{Transform, bitcode, terminal, tools};

mod codegen;
mod jobserver;

#[derive(Clone, Serialize, Deserialize)]
pub struct Tools {
    llvm_dis: PathBuf,
    llc: PathBuf,
    llvm_ar: PathBuf,
}

impl Tools {
    /// Those of this major version of LLVM.
    pub fn find(rustc: &Path, host: &str, version: u32) -> Result<Self> {
        let sysroot = String::from_utf8(process::read(Command::new(rustc).arg("--print=sysroot"))?)?;
        let rustup_tools = Path::new(sysroot.trim_end()).join("lib/rustlib").join(host).join("bin");
        let tool = |name| match tools::find(name, version, Some(&rustup_tools)) {
            Ok(path) => Ok(path::absolute(path)?),
            Err(error) => Err(anyhow!("{error}. `rustup component add llvm-tools` also installs it")),
        };
        Ok(Self { llvm_dis: tool("llvm-dis")?, llc: tool("llc")?, llvm_ar: tool("llvm-ar")? })
    }
}

/// Makes one crate's objects again.
#[derive(Serialize, Deserialize)]
pub struct Remaker {
    unit: Unit,
    codegen: Codegen,
    tools: Tools,
    jobserver: Option<PathBuf>,
    /// Whether the user asked for the bitcode too.
    pub keeps_bitcode: bool,
    /// Whether the modules are only looked at, so that rustc's objects stay.
    only_reads: bool,
}

/// One of the crate's objects, as rustc made it.
struct Object<'a> {
    name: &'a str,
    bytes: &'a [u8],
}

impl Remaker {
    /// Fails, with the name of the option or target, if `llc` cannot do as rustc would.
    pub fn new(unit: &Unit, args: &Arguments, target: &str, tools: &Tools, only_reads: bool) -> Result<Self> {
        Ok(Self {
            unit: unit.clone(),
            codegen: Codegen::new(args, target)?,
            tools: tools.clone(),
            jobserver: jobserver::inherited(),
            only_reads,
            keeps_bitcode: args.emits("llvm-bc") || args.is_on("-Csave-temps") == Some(true),
        })
    }

    fn owns(&self, name: &str, ending: &str) -> bool {
        name.strip_prefix(&self.unit.stem).is_some_and(|rest| rest.starts_with('.') && rest.ends_with(ending))
    }

    /// Removes the crate's bitcode. Left over from an earlier build, it could be taken for this build's.
    pub fn remove_bitcode(&self) -> Result<()> {
        let folder = &self.unit.out_dir;
        for entry in fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))? {
            let entry = entry?;
            if self.owns(&entry.file_name().to_string_lossy(), ".bc") {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }

    /// Replaces the crate's own objects among a linker's arguments.
    pub fn replace_files(&self, args: &[OsString], transform: Transform<'_>) -> Result<()> {
        let names = args.iter().filter_map(|arg| Path::new(arg).file_name()?.to_str());
        let names: Vec<_> = names.filter(|name| self.owns(name, ".rcgu.o")).collect();
        let contents: Vec<_> = names.iter().map(|name| read(&self.unit.out_dir.join(name))).collect::<Result<_>>()?;
        let objects: Vec<_> = names.iter().zip(&contents).map(|(name, bytes)| Object { name, bytes }).collect();
        let scratch = Scratch::new()?;
        self.remake(&objects, scratch.path(), transform)?.iter().try_for_each(|file| self.install(file))
    }

    /// Replaces the crate's own objects in its rlib and its static library.
    pub fn replace_members(&self, transform: Transform<'_>) -> Result<()> {
        self.unit.archives.iter().try_for_each(|archive| self.replace_members_of(archive, transform))
    }

    fn replace_members_of(&self, archive: &Path, transform: Transform<'_>) -> Result<()> {
        let contents = read(archive)?;
        let mut members = Vec::new();
        for member in ArchiveFile::parse(&*contents)?.members() {
            let member = member?;
            members.push(Object { name: member.name().to_str().unwrap_or_default(), bytes: member.data(&*contents)? });
        }
        let names: Vec<_> = members.iter().map(|member| member.name).collect();
        members.retain(|member| self.owns(member.name, ".rcgu.o"));
        let scratch = Scratch::new()?;
        let mut files = self.remake(&members, scratch.path(), transform)?;
        // Split debug information may be in the archive, beside it, or both.
        files.iter().try_for_each(|file| self.install(file))?;
        files.retain(|file| names.iter().any(|name| file.ends_with(name)));
        if !files.is_empty() {
            process::read(Command::new(&self.tools.llvm_ar).arg("rD").arg(archive).args(files))?;
        }
        Ok(())
    }

    /// Puts a new file in the place of rustc's, if there is one.
    fn install(&self, file: &Path) -> Result<()> {
        let old = self.unit.out_dir.join(file.file_name().unwrap_or_default());
        if old.exists() {
            // rustc's incremental cache may hold a hard link to the old file, which must stay as it is.
            let replaced = fs::remove_file(&old).and_then(|()| fs::copy(file, &old));
            replaced.with_context(|| format!("cannot write {}", old.display()))?;
        }
        Ok(())
    }

    /// Writes new objects, and their split debug information, into an empty folder. Returns their paths.
    fn remake(&self, objects: &[Object<'_>], folder: &Path, transform: Transform<'_>) -> Result<Vec<PathBuf>> {
        let bitcode_of = |object: &Object<'_>| self.unit.out_dir.join(object.name).with_extension("bc");
        // The object that only forwards to the allocator has no bitcode.
        let with_bitcode: Vec<_> = objects.iter().filter(|object| bitcode_of(object).exists()).collect();
        if with_bitcode.is_empty() {
            self.remake_lone_module(objects, folder, transform)?;
        }
        jobserver::for_each(self.jobserver.as_deref(), &with_bitcode, |object| match self.text(&bitcode_of(object)) {
            Ok(text) => self.remake_one(object, transform(text)?, folder),
            Err(error) => self.give_up(error),
        })?;
        let mut files: Vec<_> = fs::read_dir(folder)?.map(|file| Ok(file?.path())).collect::<Result<_>>()?;
        files.sort();
        Ok(files)
    }

    /// A lone module's bitcode is named after the crate, and its object after the module.
    fn remake_lone_module(&self, objects: &[Object<'_>], folder: &Path, transform: Transform<'_>) -> Result<()> {
        let found = self.text(&self.unit.out_dir.join(format!("{}.bc", self.unit.stem))).and_then(|text| {
            let prefix = format!("{}.{}.", self.unit.stem, bitcode::source_name(&text).unwrap_or_default().as_bstr());
            let object = objects.iter().find(|object| object.name.starts_with(&prefix));
            Ok((object.with_context(|| format!("rustc made no object named {prefix}*"))?, text))
        });
        match found {
            Ok((object, text)) => self.remake_one(object, transform(text)?, folder),
            Err(error) => self.give_up(error),
        }
    }

    fn text(&self, file: &Path) -> Result<Vec<u8>> {
        let mut text = bitcode::disassemble(&self.tools.llvm_dis, &read(file)?)?;
        bitcode::strip_summary(&mut text);
        Ok(text)
    }

    fn remake_one(&self, object: &Object<'_>, text: Vec<u8>, folder: &Path) -> Result<()> {
        if self.only_reads {
            return Ok(());
        }
        let output = folder.join(object.name);
        self.compile(object, text, &output).or_else(|error| {
            for partial in [output.with_extension("dwo"), output] {
                _ = fs::remove_file(partial);
            }
            self.give_up(error)
        })
    }

    fn compile(&self, object: &Object<'_>, text: Vec<u8>, output: &Path) -> Result<()> {
        let mut llc = Command::new(&self.tools.llc);
        llc.args(self.codegen.flags(&text)).args(["-filetype=obj", "-", "-o"]).arg(output);
        if let Some(name) = split_debug_file(&text, object.name) {
            llc.arg("-split-dwarf-file").arg(name.to_os_str()?);
            if name.ends_with(b".dwo") {
                llc.arg("-split-dwarf-output").arg(output.with_extension("dwo"));
            }
        }
        let mut text = self.codegen.add_features(text);
        embed_bitcode_of(object, &mut text)?;
        process::read(llc.stdin(process::input(&text)?)).map(drop)
    }

    /// rustc's own object is still there, so a failure to make another need not stop the build.
    fn give_up(&self, error: anyhow::Error) -> Result<()> {
        if crate::is_strict() {
            return Err(error);
        }
        terminal::say(format_args!("memopt: warning: a module of {} is left as it was: {error:#}", self.unit.name));
        Ok(())
    }
}

fn read(file: &Path) -> Result<Vec<u8>> {
    fs::read(file).with_context(|| format!("cannot read {}", file.display()))
}

/// What the object calls the file with its split debug information, if it has any: a `.dwo` file, or itself.
fn split_debug_file(module: &[u8], object: &str) -> Option<Vec<u8>> {
    let stem = Path::new(object).file_stem();
    let quoted = module.split_str("splitDebugFilename: \"").skip(1).filter_map(|rest| rest.split_str("\"").next());
    quoted.map(unescape).find(|name| name.to_path().is_ok_and(|path| path.file_stem() == stem))
}

/// The bytes of a string in LLVM's spelling, which has `\\` and `\E9`.
fn unescape(mut quoted: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let Some((plain, escape)) = quoted.split_once_str("\\") {
        let byte = escape.get(..2).and_then(|digits| u8::from_str_radix(digits.to_str().ok()?, 16).ok());
        bytes.extend(plain);
        bytes.push(byte.unwrap_or(b'\\'));
        quoted = escape.get(if byte.is_some() { 2.. } else { 1.. }).unwrap_or_default();
    }
    bytes.extend(quoted);
    bytes
}

/// Makes the module carry the bitcode that rustc embedded in its object, for a later LTO.
fn embed_bitcode_of(object: &Object<'_>, module: &mut Vec<u8>) -> Result<()> {
    let file = object::File::parse(object.bytes)?;
    let (name, directive) = match file.format() {
        BinaryFormat::MachO => ("__bitcode", "__LLVM,__bitcode"),
        _ => (".llvmbc", r".llvmbc,\22e\22"),
    };
    let Some(section) = file.section_by_name(name) else { return Ok(()) };
    write!(module, "\nmodule asm \".pushsection {directive}\"\nmodule asm \".ascii \\22")?;
    section.data()?.iter().try_for_each(|byte| write!(module, r"\\{byte:03o}"))?;
    Ok(writeln!(module, "\\22\"\nmodule asm \".popsection\"")?)
}
