//! Flux's Kustomizations and HelmReleases, as units.

mod helm_release;
mod kustomization;
mod references;
mod sources;

pub use helm_release::helm_release;
pub use kustomization::kustomization;
