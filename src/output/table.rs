//! Rows under titles, as text or Markdown.

use owo_colors::OwoColorize;

use super::markdown::code;
use super::{Format, Ui, printable};

/// As text, no rows give no output.
pub fn print<const N: usize>(ui: &Ui, titles: [&str; N], rows: &[[String; N]]) {
    if ui.format == Format::Markdown {
        ui.print(&markdown(titles, rows));
    } else if !rows.is_empty() {
        ui.print(&text(titles, rows));
    }
}

fn markdown<const N: usize>(titles: [&str; N], rows: &[[String; N]]) -> String {
    let cell = |text: &String| if text.is_empty() { String::new() } else { code(text).replace('|', "\\|") };
    let lines: String = rows.iter().map(|row| format!("| {} |\n", row.each_ref().map(cell).join(" | "))).collect();
    format!("| {} |\n|{}\n{lines}", titles.join(" | "), "---|".repeat(N))
}

fn text<const N: usize>(titles: [&str; N], rows: &[[String; N]]) -> String {
    let cell = |text: &String| if text.is_empty() { "-".into() } else { printable(text).to_string() };
    let rows: Vec<_> = rows.iter().map(|row| row.each_ref().map(cell)).collect();
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).fold(titles[column].len(), usize::max);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        cells.join("  ").trim_end().to_owned()
    };
    let lines: String = rows.iter().map(|row| line(row) + "\n").collect();
    format!("{}\n{lines}", line(&titles.map(str::to_uppercase)).bold())
}
