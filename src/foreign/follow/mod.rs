//! Follows the units of Argo CD and Flux from what `-f` names, and makes a Stack with a set for each.

mod comparison;
mod leaving;
mod members;
mod releases;
mod root;
mod settings;
mod sides;
mod translation;
mod walk;

pub use comparison::{Compared, Findings};
pub use releases::{Releases, releases};
pub use settings::Settings;
pub use sides::Sides;

use self::members::Members;
use self::walk::{Installed, Walk, nothing_to_follow};
use crate::model::{Code, Problem, Problems};
use crate::template::{ForeignReader, GeneratedStack, Options};

pub struct Reader {
    pub settings: Settings,
    /// A unit that its controller would refuse is an error, and an object that several have counts once.
    pub is_validating: bool,
}

impl ForeignReader for Reader {
    fn read(&self, options: &Options) -> Result<Option<GeneratedStack>, Problems> {
        let walk = Walk::whole(&self.settings, options, Installed::None)?;
        let mut members = Members::of(None, &walk);
        members.remove_repeated(self.is_validating);
        let mut warnings = walk.warnings(|_| true);
        warnings.extend(walk.nodes.is_empty().then(nothing_to_follow));
        for member in &mut members.0 {
            if !self.is_validating
                && let Some(head) = &mut member.head
            {
                head.manifests.append(&mut head.other_hooks);
            }
            let Some((id, node)) = member.id.as_ref().and_then(|id| walk.nodes.get_key_value(id)) else { continue };
            match node.failure() {
                Some(failure) if self.is_validating && node.is_mistaken() => {
                    member.errors = Some(failure.problems.clone())
                }
                Some(failure) => {
                    warnings.push(Problem::new(Code::UnknownUnit, format!("{id} is unknown: {}", failure.reason())));
                }
                None if node.unit.rules.is_suspended => {
                    let message = format!("{id} is suspended, so the cluster may have other objects than these");
                    warnings.push(Problem::new(Code::Unchecked, message));
                }
                None => {}
            }
        }
        let version = |member: &members::Member| member.errors.clone().map(Err).or(member.head.clone().map(Ok));
        let stack = members.stack(&walk.here, &members.needs(), |member| &member.namespace, version);
        Ok(Some(GeneratedStack { warnings, ..stack }))
    }
}
