//! The reports of `reconcile`.
