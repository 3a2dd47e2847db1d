//! From bytes to text.

pub struct Decoded {
    pub text: String,
    /// Some bytes were not valid, and became U+FFFD.
    pub has_replacements: bool,
}

/// UTF-8, or UTF-16 if a byte order mark says so.
pub fn decode(bytes: Vec<u8>) -> Decoded {
    let (text, _, has_replacements) = encoding_rs::UTF_8.decode(&bytes);
    Decoded { text: text.into_owned(), has_replacements }
}

/// Makes every line end in a plain line feed, the last one too.
pub fn with_line_feeds(mut text: String) -> String {
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    if !text.ends_with('\n') {
        text.push('\n');
    }
    text
}
