//! Where an object was written.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize, Serializer};

use super::{Excerpt, FieldPath, Location, Secrets, Segment};

/// Beyond this column a line is machine-written, and quoting it helps nobody.
const LONGEST_EXCERPT: usize = 2000;

/// A range of bytes in a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Extent {
    pub start: u32,
    pub end: u32,
}

impl Extent {
    /// The limit on input keeps every offset within 32 bits.
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// The text of a file, kept so that a problem can quote it.
#[derive(Debug)]
pub struct SourceFile {
    pub name: String,
    pub text: String,
    /// What no excerpt may show: in order, and without overlaps.
    hidden: Vec<Extent>,
    line_starts: OnceLock<Vec<usize>>,
    /// How many characters come before each block. A file of JSON may be one long line.
    block_starts: OnceLock<Vec<usize>>,
    /// See [`Location::included_from`].
    pub included_from: OnceLock<Location>,
    /// Its text is what sops has decrypted, so no message may repeat a word of it.
    pub is_decrypted: bool,
    /// The scalars of which sops has not kept how they were written: the digits of a number, or the quotes of a text.
    pub respelled: BTreeSet<Extent>,
}

impl SourceFile {
    pub fn new(name: &str, text: String, mut hidden: Vec<Extent>) -> Self {
        hidden.sort_unstable();
        hidden.dedup_by(|next, kept| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        Self {
            name: name.into(),
            text,
            hidden,
            line_starts: OnceLock::new(),
            block_starts: OnceLock::new(),
            included_from: OnceLock::new(),
            is_decrypted: false,
            respelled: BTreeSet::new(),
        }
    }

    pub fn locate(&self, extent: Extent) -> Location {
        // A parser that runs out of text points past the last line.
        let start = self.text.floor_char_boundary(extent.range().start.min(self.text.len().saturating_sub(1)));
        let line_starts = self
            .line_starts
            .get_or_init(|| [0].into_iter().chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect());
        let line = line_starts.partition_point(|line_start| *line_start <= start);
        let line_start = line_starts[line - 1];
        let line_end = line_starts.get(line).map_or(self.text.len(), |next| next - 1);
        Location {
            file: self.name.clone(),
            line,
            column: self.characters_between(line_start, start) + 1,
            excerpt: self.excerpt(line_start..line_end, start..extent.range().end),
            included_from: self.included_from.get().cloned().map(Box::new),
        }
    }

    fn characters_between(&self, start: usize, end: usize) -> usize {
        const BLOCK: usize = 4096;
        let count = |from, to| {
            self.text[self.text.floor_char_boundary(from)..self.text.floor_char_boundary(to)].chars().count()
        };
        if end - start <= BLOCK {
            return count(start, end);
        }
        let block_starts = self.block_starts.get_or_init(|| {
            let mut all = vec![0];
            for block in 0..self.text.len() / BLOCK {
                all.push(all[block] + count(block * BLOCK, (block + 1) * BLOCK));
            }
            all
        });
        let before = |offset: usize| block_starts[offset / BLOCK] + count(offset / BLOCK * BLOCK, offset);
        before(end) - before(start)
    }

    /// The line up to its first secret, unless that cuts off the place itself.
    fn excerpt(&self, line: std::ops::Range<usize>, place: std::ops::Range<usize>) -> Option<Excerpt> {
        let secret = self.hidden.get(self.hidden.partition_point(|hidden| hidden.range().end <= line.start));
        let secret = secret.map(|hidden| hidden.range().start).filter(|start| *start <= line.end);
        let end = self.text.floor_char_boundary(secret.unwrap_or(line.end).min(line.start + LONGEST_EXCERPT));
        if end < place.start || end == place.start && secret.is_some() {
            return None;
        }
        let underlined = self.text.get(place.start..place.end.min(end)).unwrap_or_default();
        let text = format!("{}{}", &self.text[line.start..end], secret.map_or("", |_| Secrets::MASK));
        Some(Excerpt { text, width: underlined.trim_end().chars().count().max(1) })
    }
}

/// The extent of every field of a document, parents before their children, at 16 bytes a field.
#[derive(Debug, Default)]
pub struct Places(Vec<Place>);

#[derive(Clone, Copy, Debug)]
struct Place {
    /// A hash of the field's key.
    key: u32,
    descendants: u32,
    extent: Extent,
}

impl Places {
    /// Records a field, and beneath it whatever `children` records. A list item has the empty key.
    pub fn record<T>(&mut self, key: &str, extent: Extent, children: impl FnOnce(&mut Self) -> T) -> T {
        let index = self.0.len();
        self.0.push(Place { key: hash(key), descendants: 0, extent });
        let result = children(self);
        self.0[index].descendants = (self.0.len() - index - 1) as u32;
        result
    }
}

fn hash(key: &str) -> u32 {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    hasher.finish() as u32
}

/// The place of an object, and of its fields, in the user's files.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Location")]
pub enum Origin {
    Parsed(Fields),
    /// Only the place of the object itself is stored: the text of a file is large, and may hold secrets.
    Stored(Location),
}

impl Origin {
    /// `places` starts with the object itself.
    pub fn new(file: &Arc<SourceFile>, places: Places) -> Self {
        Self::Parsed(Fields { file: file.clone(), places: places.0.into(), root: 0, patches: Vec::new() })
    }

    /// The place of the deepest part of `path` that the source has. `path` holds only keys and indexes.
    pub fn locate(&self, path: &FieldPath) -> Location {
        match self {
            Self::Parsed(fields) => fields.locate(path),
            Self::Stored(location) => location.clone(),
        }
    }

    /// The name of its file. In Helm's output, that of the template which it came from.
    pub fn source(&self) -> String {
        const COMMENT: &str = "---\n# Source: ";
        let Self::Parsed(Fields { file, places, root, .. }) = self else { return self.locate(&FieldPath::root()).file };
        let before = places.get(*root).and_then(|place| file.text.get(..place.extent.range().start));
        let template =
            before.filter(|text| text.trim_start().starts_with(COMMENT)).and_then(|it| it.rsplit_once(COMMENT));
        template.and_then(|(_, rest)| rest.lines().next()).unwrap_or(&file.name).into()
    }

    /// The origins of the items of the list at `key`.
    pub fn items(&self, key: &str) -> Vec<Self> {
        let Self::Parsed(fields) = self else { return Vec::new() };
        let (_, list) = fields.descend(&[Segment::Key(key.into())]);
        fields.children(list).map(|root| Self::Parsed(Fields { root, ..fields.clone() })).collect()
    }

    /// Notes that a patch wrote the value from `origin` at `path`.
    pub fn patched(&mut self, path: FieldPath, origin: Self) {
        if let (Self::Parsed(fields), Self::Parsed(patch)) = (self, origin) {
            fields.patches.push((path, patch));
        }
    }
}

impl From<Location> for Origin {
    fn from(location: Location) -> Self {
        Self::Stored(location)
    }
}

impl Serialize for Origin {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.locate(&FieldPath::root()).serialize(serializer)
    }
}

/// Where each field of one object stands in its file.
#[derive(Clone, Debug)]
pub struct Fields {
    file: Arc<SourceFile>,
    places: Arc<[Place]>,
    root: usize,
    /// The values that patches wrote, oldest first, each with the path it was written to.
    patches: Vec<(FieldPath, Fields)>,
}

impl Fields {
    fn locate(&self, path: &FieldPath) -> Location {
        let patches = self.patches.iter().filter_map(|(at, patch)| {
            let (depth, place) = patch.descend(path.0.strip_prefix(at.0.as_slice())?);
            Some((at.0.len() + depth, patch, place)).filter(|(depth, ..)| *depth > 0)
        });
        let (depth, place) = self.descend(&path.0);
        // Of equally deep places this takes the last, which is the one whose value stands.
        let deepest = [(depth, self, place)].into_iter().chain(patches).max_by_key(|(depth, ..)| *depth);
        let (_, origin, place) = deepest.unwrap_or((depth, self, place));
        origin.file.locate(origin.places.get(place).map(|place| place.extent).unwrap_or_default())
    }

    /// How many of the segments the source has, and the place that they lead to.
    fn descend(&self, path: &[Segment]) -> (usize, usize) {
        let mut place = self.root;
        for (depth, segment) in path.iter().enumerate() {
            let child = match segment {
                Segment::Key(key) => {
                    let key = hash(key);
                    self.children(place).find(|child| self.places[*child].key == key)
                }
                Segment::Index(index) => self.children(place).nth(*index),
                Segment::Item { .. } => None,
            };
            let Some(child) = child else { return (depth, place) };
            place = child;
        }
        (path.len(), place)
    }

    fn children(&self, parent: usize) -> impl Iterator<Item = usize> {
        let after = |place: usize| place + 1 + self.places.get(place).map_or(0, |place| place.descendants as usize);
        let end = after(parent);
        std::iter::successors(Some(parent + 1), move |child| Some(after(*child))).take_while(move |child| *child < end)
    }
}
