//! One pass of a controller: per controller a pure function from state to writes, and one runner for all.
