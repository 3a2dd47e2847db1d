//! Counts the values of a text without parsing it, so that far too many are refused in a moment.

/// How many list items and map entries `text` has, up to `enough`. In doubt it counts too few: the parser counts again.
pub fn values(text: &[u8], enough: usize) -> usize {
    let mut counter = Counter { text, at: 0, line_start: 0, parent: 0, values: 0, enough };
    while counter.at < text.len() && counter.values < enough {
        counter.token();
    }
    counter.values
}

struct Counter<'a> {
    text: &'a [u8],
    at: usize,
    line_start: usize,
    /// The column of the latest key or dash. A scalar goes on for as long as its lines are indented further.
    parent: usize,
    values: usize,
    enough: usize,
}

impl Counter<'_> {
    fn token(&mut self) {
        let column = self.at - self.line_start;
        match self.text[self.at] {
            b'\n' => self.next_line(),
            b' ' | b'\t' | b'\r' => self.at += 1,
            b'#' => self.skip_to(|byte| byte == b'\n'),
            b'&' | b'!' => self.skip_to(|byte| byte.is_ascii_whitespace()),
            b'[' | b'{' => self.flow(),
            b'-' if column == 0 && self.text[self.at..].starts_with(b"---") => self.at += 3,
            b'-' | b':' if self.is_blank(self.at + 1) => self.entry(column),
            b'"' | b'\'' => {
                self.quoted();
                if self.text.get(self.at) == Some(&b':') {
                    self.entry(column);
                }
            }
            _ => self.key_or_scalar(column),
        }
    }

    fn entry(&mut self, column: usize) {
        (self.at, self.parent, self.values) = (self.at + 1, column, self.values + 1);
    }

    fn key_or_scalar(&mut self, column: usize) {
        loop {
            self.skip_to(|byte| matches!(byte, b':' | b'#' | b'\n'));
            match self.text.get(self.at) {
                Some(b':') if self.is_blank(self.at + 1) => return self.entry(column),
                Some(b'#') if self.is_blank(self.at - 1) => break,
                Some(b':' | b'#') => self.at += 1,
                _ => break,
            }
        }
        loop {
            self.skip_to(|byte| byte == b'\n');
            self.next_line();
            self.skip_to(|byte| byte != b' ');
            if self.at >= self.text.len() || self.at - self.line_start <= self.parent && !self.is_blank(self.at) {
                return;
            }
        }
    }

    /// From a bracket to the one that closes it.
    fn flow(&mut self) {
        let (mut depth, mut last) = (0_usize, b',');
        while self.at < self.text.len() && self.values < self.enough {
            let byte = self.text[self.at];
            match byte {
                b' ' | b'\t' | b'\r' | b'\n' => {
                    self.at += 1;
                    continue;
                }
                b'#' if self.is_blank(self.at - 1) => {
                    self.skip_to(|byte| byte == b'\n');
                    continue;
                }
                b'&' | b'!' if matches!(last, b'[' | b'{' | b',' | b':') => {
                    self.skip_to(|byte| byte.is_ascii_whitespace() || matches!(byte, b',' | b']' | b'}'));
                    continue;
                }
                b'"' | b'\'' if matches!(last, b'[' | b'{' | b',' | b':' | b'\'') => self.quoted(),
                _ => self.at += 1,
            }
            match byte {
                b'[' | b'{' => depth += 1,
                b',' | b']' | b'}' => {
                    self.values += usize::from(!matches!(last, b'[' | b'{' | b','));
                    depth -= usize::from(byte != b',');
                }
                _ => {}
            }
            if depth == 0 {
                return;
            }
            last = byte;
        }
    }

    /// A doubled `'` reads as two texts in a row, which comes to the same.
    fn quoted(&mut self) {
        let quote = self.text[self.at];
        self.at += 1;
        loop {
            self.skip_to(|byte| byte == quote || byte == b'\\' && quote == b'"');
            let escapes = self.text.get(self.at) == Some(&b'\\');
            self.at += 1 + usize::from(escapes);
            if !escapes {
                return;
            }
        }
    }

    fn next_line(&mut self) {
        self.at += 1;
        self.line_start = self.at;
    }

    fn skip_to(&mut self, stop: impl Fn(u8) -> bool) {
        while self.at < self.text.len() && !stop(self.text[self.at]) {
            self.at += 1;
        }
    }

    fn is_blank(&self, at: usize) -> bool {
        self.text.get(at).is_none_or(u8::is_ascii_whitespace)
    }
}
