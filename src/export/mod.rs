//! Live objects to a clean template.
