//! The flags that choose a template.
