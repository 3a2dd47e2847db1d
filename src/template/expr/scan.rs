//! Finds the expressions in a scalar.

pub const OPEN: &str = "${{";

#[derive(Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    /// The whole of `${{ … }}`, and what is inside.
    Expression {
        written: &'a str,
        source: &'a str,
    },
}

/// The pieces of `text`, or `None` if an expression is never closed.
pub fn pieces(mut text: &str) -> Option<Vec<Piece<'_>>> {
    let mut pieces = Vec::new();
    while let Some((before, inside)) = text.split_once(OPEN) {
        if let Some(before) = before.strip_suffix('$') {
            pieces.extend([Piece::Text(before), Piece::Text(OPEN)]);
            text = inside;
        } else {
            let length = length(inside)?;
            let (written, rest) = text[before.len()..].split_at(OPEN.len() + length + 2);
            pieces.extend([Piece::Text(before), Piece::Expression { written, source: inside[..length].trim() }]);
            text = rest;
        }
    }
    pieces.push(Piece::Text(text));
    pieces.retain(|piece| *piece != Piece::Text(""));
    Some(pieces)
}

/// How far it is to the `}}` that is in no string and closes no map.
fn length(inside: &str) -> Option<usize> {
    let (mut quote, mut braces) = (None, 0_usize);
    let mut bytes = inside.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (quote, byte) {
            (Some(_), b'\\') => drop(bytes.next()),
            (Some(open), _) if byte == open => quote = None,
            (None, b'"' | b'\'') => quote = Some(byte),
            (None, b'{') => braces += 1,
            (None, b'}') if braces > 0 => braces -= 1,
            (None, b'}') if inside[at..].starts_with("}}") => return Some(at),
            _ => {}
        }
    }
    None
}

/// Whether the last filter is one that asks to keep the value's type inside quotes.
pub fn asks_for_type(source: &str) -> bool {
    source.rsplit_once('|').is_some_and(|(_, last)| ["int", "float", "bool", "typed"].contains(&last.trim()))
}
