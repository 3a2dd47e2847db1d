//! Files to validated objects with source positions. Nothing here speaks to a cluster.
