//! The flags that choose a cluster, and the connection made from them.
