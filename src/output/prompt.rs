//! The question before anything is lost.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal};

use super::{Format, Report, Ui, text};

/// Where the answer comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Keyboard {
    Stdin,
    /// The terminal itself, because standard input was the template.
    Tty,
}

pub fn is_possible(keyboard: Keyboard) -> bool {
    io::stderr().is_terminal() && (keyboard == Keyboard::Tty || io::stdin().is_terminal())
}

/// Whether the user agrees to the plan, which loses this many objects.
pub async fn confirm(ui: &Ui, report: &Report, losses: usize, keyboard: Keyboard) -> bool {
    // The plan went elsewhere, and nobody should agree to what they have not seen.
    if ui.format != Format::Text || !io::stdout().is_terminal() {
        ui.say(&text::report(report));
    }
    let ask = async {
        ui.say(&text::question(losses, report));
        tokio::task::spawn_blocking(move || read_line(keyboard)).await
    };
    let answer = ui.without_bars(ask).await;
    matches!(answer, Ok(Ok(line)) if matches!(line.trim().to_lowercase().as_str(), "y" | "yes"))
}

fn read_line(keyboard: Keyboard) -> io::Result<String> {
    let mut line = String::new();
    match keyboard {
        Keyboard::Stdin => io::stdin().read_line(&mut line)?,
        Keyboard::Tty => BufReader::new(File::open("/dev/tty")?).read_line(&mut line)?,
    };
    Ok(line)
}
