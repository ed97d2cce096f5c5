//! Puts the results of all plans and functions together, and settles what becomes of those that failed.

use memopt_ir::{Edits, Error, Module};

use super::apply::Finished;
use super::failure::Failure;
use super::plan::Planned;
use super::{Options, Outcome, Remark};
use crate::module_passes::plan::PlanKey;

pub(super) struct Assembly<'a> {
    module: &'a Module<'a>,
    options: &'a Options,
    pub outcome: Outcome,
    /// If there are any, the outcome has only a part of each and must not be used.
    pub failed_plans: Vec<(PlanKey, Remark)>,
}

impl<'a> Assembly<'a> {
    pub fn new(module: &'a Module<'a>, options: &'a Options) -> Self {
        Self { module, options, outcome: Outcome::default(), failed_plans: Vec::new() }
    }

    pub fn add_plans(&mut self, planned: Planned) -> Result<(), Error> {
        self.outcome.record(planned.journal);
        for failure in planned.failures {
            let error = self.tolerate(failure, 0)?;
            self.outcome.warnings.push(Remark { offset: 0, message: error.to_string() });
        }
        for (key, plan) in planned.plans {
            if let Err(failure) = self.merge(plan.edits) {
                let error = self.tolerate(failure, self.module.offset(key.subject))?;
                self.drop_plan(key, &error);
            }
        }
        Ok(())
    }

    pub fn add_function(&mut self, function: Finished) -> Result<(), Error> {
        let merged = function.result.and_then(|(edits, journal)| {
            self.outcome.record(journal);
            self.merge(edits)
        });
        let Err(failure) = merged else { return Ok(()) };
        let error = self.tolerate(failure, self.module.offset(function.id))?;
        match function.plan {
            Some(key) => self.drop_plan(key, &error),
            None => {
                let message = format!("{} is left as it was: {error}", self.module.symbol(function.id));
                self.outcome.warnings.push(Remark { offset: error.offset(), message });
            }
        }
        Ok(())
    }

    fn merge(&mut self, edits: Edits) -> Result<(), Failure> {
        self.outcome.edits.merge(edits).map_err(Failure::Conflict)
    }

    /// The cause to warn of, if the run can go on. Otherwise the error that ends it.
    fn tolerate(&self, failure: Failure, offset: usize) -> Result<Error, Error> {
        let is_fatal = match &failure {
            Failure::Input(error) => !error.is_unsupported(),
            Failure::Bug { .. } | Failure::Conflict(_) => self.options.strict,
        };
        let error = failure.into_error(offset);
        if is_fatal { Err(error) } else { Ok(error) }
    }

    fn drop_plan(&mut self, key: PlanKey, cause: &Error) {
        if self.failed_plans.iter().all(|(other, _)| *other != key) {
            let message =
                format!("the plan of {} for {} is dropped: {cause}", key.pass, self.module.symbol(key.subject));
            self.failed_plans.push((key, Remark { offset: cause.offset(), message }));
        }
    }
}
