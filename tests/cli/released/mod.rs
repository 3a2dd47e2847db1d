//! What each release offered, which today's binary must still offer. Each folder here is a release: `inputs/` is
//! written for it, and the other files are recorded from its binary. See docs/sandbox.md.

mod command_line;
mod history;
mod json;
mod release;
mod shop;
mod snapshot;
mod stack;
mod state;
mod template;
