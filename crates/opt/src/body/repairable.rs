//! A cell for an analysis that is cheaper to repair than to make anew.

use std::cell::{Cell, OnceCell};

/// Holds a value that is either current or outdated. Only a current one can be borrowed.
pub(super) struct Repairable<T> {
    current: OnceCell<Box<T>>,
    outdated: Cell<Option<Box<T>>>,
}

impl<T> Repairable<T> {
    pub fn outdated(value: Option<Box<T>>) -> Self {
        Self { current: OnceCell::new(), outdated: Cell::new(value) }
    }

    /// The current value. If there is none, `repair` makes it from the outdated one, or from nothing.
    #[inline(always)]
    pub fn get_or_repair(&self, repair: impl FnOnce(Option<Box<T>>) -> Box<T>) -> &T {
        self.current.get_or_init(|| repair(self.outdated.take()))
    }

    #[inline(always)]
    pub fn current(&self) -> Option<&T> {
        self.current.get().map(|value| &**value)
    }

    #[inline(always)]
    pub fn current_mut(&mut self) -> Option<&mut T> {
        self.current.get_mut().map(|value| &mut **value)
    }

    /// The value in either state, to tell it of an edit.
    #[inline]
    pub fn any_mut(&mut self) -> Option<&mut T> {
        self.current.get_mut().or(self.outdated.get_mut().as_mut()).map(|value| &mut **value)
    }

    pub fn outdate(&mut self) {
        if let Some(value) = self.current.take() {
            self.outdated.set(Some(value));
        }
    }

    pub fn take(&mut self) -> Option<Box<T>> {
        self.current.take().or(self.outdated.take())
    }
}
