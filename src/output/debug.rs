//! `--debug`: what the rest of the program passes to `log::debug!`, on stderr.

use super::Ui;

struct Logger(Ui);

pub fn enable(ui: &Ui) {
    if log::set_boxed_logger(Box::new(Logger(ui.clone()))).is_ok() {
        log::set_max_level(log::LevelFilter::Debug);
    }
}

impl log::Log for Logger {
    /// Libraries log headers and bodies, so only our own lines pass.
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with(concat!(env!("CARGO_CRATE_NAME"), "::"))
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            self.0.note(&format!("debug: {}", self.0.hide_variables(&record.args().to_string())));
        }
    }

    fn flush(&self) {}
}
