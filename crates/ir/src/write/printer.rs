//! Prints the structured forms. Each form's own file says how, with the pieces that are here.

use std::fmt::Display;
use std::io::Write;

use super::printed::{Printed, Target};
use crate::read::is_plain_name;
use crate::span::Name;
use crate::{Symbol, Type, Types};

pub(crate) struct Printer<'t, 'm> {
    pub types: &'t Types<'m>,
    pub out: Printed,
}

impl<'t, 'm> Printer<'t, 'm> {
    pub fn new(types: &'t Types<'m>) -> Self {
        Self { types, out: Printed::default() }
    }

    /// The text that `print` makes.
    pub fn run(types: &'t Types<'m>, print: impl FnOnce(&mut Self)) -> Printed {
        let mut printer = Self::new(types);
        print(&mut printer);
        printer.out
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.out.bytes.extend_from_slice(bytes);
    }

    pub fn text(&mut self, text: &str) {
        self.bytes(text.as_bytes());
    }

    pub fn display(&mut self, value: impl Display) {
        write!(self.out.bytes, "{value}").expect("a vector takes any bytes");
    }

    pub fn ty(&mut self, ty: Type) {
        self.types.write(ty, &mut self.out.bytes);
    }

    pub fn target(&mut self, target: Target) {
        self.out.refer_to(target);
    }

    /// Prints a space and the keyword, if there is one.
    pub fn keyword(&mut self, keyword: Option<&str>) {
        if let Some(keyword) = keyword {
            self.text(" ");
            self.text(keyword);
        }
    }

    pub fn between(&mut self, before: &str, print: impl FnOnce(&mut Self), after: &str) {
        self.text(before);
        print(self);
        self.text(after);
    }

    /// Prints items with commas between.
    pub fn list<T>(&mut self, items: impl IntoIterator<Item = T>, mut print: impl FnMut(&mut Self, T)) {
        for (index, item) in items.into_iter().enumerate() {
            self.text(if index > 0 { ", " } else { "" });
            print(self, item);
        }
    }

    /// Prints any bytes as a string literal.
    pub fn string(&mut self, bytes: &[u8]) {
        self.text("\"");
        for &byte in bytes {
            match byte {
                b' ' | b'!' | b'#'..=b'[' | b']'..=b'~' => self.out.bytes.push(byte),
                _ => self.display(format_args!("\\{byte:02X}")),
            }
        }
        self.text("\"");
    }

    pub fn symbol(&mut self, sigil: &str, symbol: &Symbol) {
        self.text(sigil);
        match &symbol.0 {
            Name::Number(number) => self.display(number),
            Name::Text(text) if is_plain_name(text) => self.bytes(text),
            Name::Text(text) => self.string(text),
        }
    }
}
