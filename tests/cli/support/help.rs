//! Reads what `--help` prints.

/// The entries of a help, each with its heading and with its wrapped lines joined.
pub fn help_entries(help: &str) -> Vec<(&str, String)> {
    let (mut heading, mut entries) = ("", Vec::<(&str, String)>::new());
    for line in help.lines() {
        match line.find(|c| c != ' ') {
            None => {}
            Some(0) => heading = line,
            Some(..=6) => entries.push((heading, line.trim().into())),
            Some(_) => entries.last_mut().unwrap().1 += &format!(" {}", line.trim()),
        }
    }
    entries
}
