//! What a Template can say.

mod examples;
mod includes;
mod language;
mod layering;
mod modules;
mod recipes;
