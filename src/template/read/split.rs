//! Splits a file at its `---` lines before parsing, as kubectl does. A broken part then does not hide the next.

use super::reader::Reader;
use crate::model::Extent;
use crate::model::limits;

/// The parts that hold more than comments.
pub fn parts(reader: &mut Reader) -> Vec<Extent> {
    let is_blank = |text: &str| matches!(text.trim_ascii_start().bytes().next(), None | Some(b'#'));
    let mut parts = Vec::new();
    let (mut part_start, mut end) = (None, 0);
    let (mut after_end_marker, mut warned) = (false, false);
    for whole in reader.text.split_inclusive('\n') {
        // The caller refuses that many, so there is no point in finding more.
        if parts.len() > limits::OBJECTS {
            break;
        }
        // Joining files with `cat` leaves their byte order marks in the middle.
        let line = whole.trim_start_matches('\u{feff}');
        let line_start = end;
        end += whole.len();
        let separates = line.strip_prefix("---").is_some_and(is_blank);
        if separates || part_start.is_some() && line.strip_prefix("...").is_some_and(is_blank) {
            if let Some(start) = part_start.take() {
                parts.push(Extent::new(start, line_start));
            }
            (after_end_marker, warned) = (!separates, false);
        } else if part_start.is_some() || is_blank(line) || line.starts_with("%YAML") {
            continue;
        } else if !after_end_marker || line.starts_with("--- ") {
            part_start = Some(end - line.len());
        } else if !warned {
            warned = true;
            let message = "the text after `...` is ignored, as kubectl ignores it";
            reader.warn(Extent::new(line_start, line_start), message, "start it with a `---` line");
            reader.ignored.push(Extent::new(line_start, end - 1));
        }
    }
    if let Some(start) = part_start {
        parts.push(Extent::new(start, end));
    }
    parts
}
