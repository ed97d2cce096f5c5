//! Invents stack objects that never escape, and are used in pieces of many widths.

use super::Inventor;
use super::statements::when;
use crate::generated::tree::*;

impl Inventor<'_> {
    /// Two private slots, which overlapping loads, stores, copies and fills use in branches and loops.
    pub fn private_records(&mut self) -> Vec<Action> {
        let slots = [self.slot(), self.slot()];
        let mut actions = Vec::new();
        for slot in slots {
            let (whole, size) = (Address::at(Base::Slot(slot), 0), self.function.slots[slot].size());
            let from = self.fixed_address(size);
            let size = Amount::fixed(size);
            actions.push(if self.chance(50) { self.copy(&whole, &from, size) } else { self.fill(&whole, size) });
        }
        for _ in 0..self.rng.u8(2..6) {
            let steps = |i: &mut Self| [i.use_record(slots), i.use_record(slots)].concat();
            match self.rng.u8(..4) {
                0 => actions.push(when(self.condition(), steps(self))),
                1 => actions.push(self.repeat(|i, _| steps(i))),
                _ => actions.extend(steps(self)),
            }
        }
        actions
    }

    fn use_record(&mut self, mut slots: [usize; 2]) -> Vec<Action> {
        self.rng.shuffle(&mut slots);
        let room = slots.map(|slot| self.function.slots[slot].size());
        let (ty, length) = (self.data_type(), self.rng.u64(1..=room[0].min(room[1])));
        let kind = self.rng.u8(..10);
        let size = if kind < 6 { ty.size() } else { length };
        let [own, other] = [0, 1].map(|index| {
            let step = if self.chance(self.style.misaligned) { 1 } else { size.next_power_of_two().min(8) };
            Address::at(
                Base::Slot(slots[index]),
                (self.rng.u64(..=room[index].saturating_sub(size)) / step * step) as i64,
            )
        });
        let (place, outside, length) =
            (self.place_at(own.clone(), ty), self.fixed_address(size), Amount::fixed(length));
        match kind {
            0..3 => self.observe(&place),
            3..6 => vec![self.store(&place)],
            6 => vec![self.copy(&own, &other, length)],
            7 => vec![self.copy(&outside, &own, length)],
            8 => vec![self.copy(&own, &outside, length)],
            _ => vec![self.fill(&own, length)],
        }
    }
}
