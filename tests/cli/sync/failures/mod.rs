//! Bad input, a bad network, missing permissions and runs that collide.

mod bad_input;
mod network;
mod permissions;
mod runs;
