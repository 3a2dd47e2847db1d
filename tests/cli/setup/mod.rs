//! The sandbox, connecting, the generated files, and the harness itself.

mod harness;
