//! The errors and warnings that concern more than one object. The guards of `docs/safety.md` are in `guards/`.

pub mod adoption;
pub mod bookkeeping;
pub mod dependents;
pub mod ordering;
pub mod own_access;
pub mod quotas;
pub mod renamed_secrets;
pub mod whole_set;
