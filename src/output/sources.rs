//! The results of `lock` and `outdated`.

use super::document::{Lock, LockedSource, Outdated, OutdatedSource};
use super::{Format, Ui, markdown, table};
use kubeplan::model::words::count;
use kubeplan::ops::lock::{LockChange, Locked, Versions};
use kubeplan::template::sources::{Entry, Pin, Remote};

pub fn print_locked(ui: &Ui, locked: &Locked) {
    let mut sources = Vec::new();
    let mut rows = Vec::new();
    for LockChange { entry: Entry { name, address, wanted, pin, .. }, before, is_removed } in &locked.changes {
        let (action, change) = match before {
            _ if *is_removed => ("removed", "removed".into()),
            None => ("added", "added".into()),
            Some(before) if pin.is_republished(before) => ("updated", "has another digest".into()),
            Some(before) if before != pin => ("updated", format!("was {before}")),
            Some(_) => ("unchanged", String::new()),
        };
        rows.push([name.clone(), wanted.clone(), pin.to_string(), change, address.clone()]);
        sources.push(LockedSource { name, address, wanted, pin, before: before.as_ref(), action });
    }
    let file = locked.path.to_string_lossy();
    table::print(ui, ["Name", "Wanted", "Locked", "Change", "Address"], &rows);
    let name = markdown::inline(ui.format, &file);
    summarize(ui, &if locked.was_written { format!("Wrote {name}.") } else { format!("{name} is up to date.") });
    ui.set_document(Lock { file: &file, written: locked.was_written, sources });
}

/// `is_complete` says that every address has answered.
pub fn print_versions(ui: &Ui, all: &[Versions], is_complete: bool) {
    let mut sources = Vec::new();
    let mut rows = Vec::new();
    for versions @ Versions { remote: Remote { name, address, wanted }, locked, allowed, newest } in all {
        let address = address.to_string();
        let is_republished = locked.as_ref().is_some_and(|locked| allowed.is_republished(locked));
        rows.push([
            name.clone(),
            wanted.clone(),
            locked.as_ref().map(Pin::to_string).unwrap_or_default(),
            if is_republished { format!("{allowed} (another digest)") } else { allowed.to_string() },
            newest.clone().unwrap_or_default(),
            address.clone(),
        ]);
        let outdated = versions.is_outdated();
        sources.push(OutdatedSource { name, address, wanted, locked: locked.as_ref(), allowed, newest, outdated });
    }
    table::print(ui, ["Name", "Wanted", "Locked", "Allowed", "Newest", "Address"], &rows);
    if is_complete {
        let outdated = sources.iter().filter(|source| source.outdated).count();
        summarize(ui, &format!("{} outdated, of {}.", outdated, count(all.len(), "remote source")));
    }
    ui.set_document(Outdated { sources });
}

fn summarize(ui: &Ui, sentence: &str) {
    ui.print(&format!("{}{sentence}\n", if ui.format == Format::Markdown { "\n" } else { "" }));
}
