//! A chart's calls to the functions that make something up, and kubeplan's side of each.

use jiff::{SignedDuration, Timestamp, ToSpan, tz::TimeZone};
use serde::Deserialize;
use serde_json::Value;

use crate::model::json;

/// RFC 3339, as Go spells it.
pub const TIME_LAYOUT: &str = "2006-01-02T15:04:05.999999999Z07:00";

/// Stands after a pipeline that only reshapes something made up, and gives its argument back. So the text that the chart
/// goes on with is a result, and can be kept as one.
pub const DERIVED: &str = "kubeplanDerived";

/// What Helm's own hashes cost. A much dearer one would take hours to check.
const HIGHEST_COST: u32 = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Function {
    pub name: &'static str,
    pub makes: Made,
    arguments: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Made {
    Text,
    Number,
    Time,
    /// Of its last argument.
    Hash,
    Ciphertext,
    PrivateKey,
    /// With its key.
    Certificate,
}

const fn function(name: &'static str, makes: Made, arguments: usize) -> Function {
    Function { name, makes, arguments }
}

pub const FUNCTIONS: [Function; 20] = [
    function(DERIVED, Made::Text, 1),
    function("randAlphaNum", Made::Text, 1),
    function("randAlpha", Made::Text, 1),
    function("randNumeric", Made::Text, 1),
    function("randAscii", Made::Text, 1),
    function("randBytes", Made::Text, 1),
    function("shuffle", Made::Text, 1),
    function("uuidv4", Made::Text, 0),
    function("randInt", Made::Number, 2),
    function("now", Made::Time, 0),
    function("bcrypt", Made::Hash, 1),
    function("htpasswd", Made::Hash, 2),
    function("encryptAES", Made::Ciphertext, 2),
    function("genPrivateKey", Made::PrivateKey, 1),
    function("genCA", Made::Certificate, 2),
    function("genCAWithKey", Made::Certificate, 3),
    function("genSelfSignedCert", Made::Certificate, 4),
    function("genSelfSignedCertWithKey", Made::Certificate, 5),
    function("genSignedCert", Made::Certificate, 5),
    function("genSignedCertWithKey", Made::Certificate, 6),
];

impl Function {
    pub fn named(name: &str) -> Option<Self> {
        FUNCTIONS.into_iter().find(|function| function.name == name)
    }

    /// Whether its results have characters that a URL or a string escapes.
    pub fn may_be_escaped(self) -> bool {
        ["randAscii", "randBytes"].contains(&self.name)
    }

    /// Which of its arguments is the certificate authority.
    pub fn issuer(self) -> Option<usize> {
        self.name.starts_with("genSignedCert").then_some(4)
    }

    /// The template that calls Helm's own function, and prints the result as text.
    pub fn definition(self) -> String {
        let mut call = if self.name == DERIVED { "print" } else { self.name }.to_owned();
        for index in 0..self.arguments {
            let argument = format!("(index . {index})");
            call += &if self.issuer() == Some(index) {
                format!(" (buildCustomCert (b64enc {argument}.Cert) (b64enc {argument}.Key))")
            } else {
                format!(" {argument}")
            };
        }
        let encoder = match self.makes {
            Made::Time => format!(r#" | date "{TIME_LAYOUT}""#),
            Made::Certificate => " | toJson".into(),
            _ => String::new(),
        };
        format!("{{{{- define \"kubeplan.{}\" }}}}{{{{ {call}{encoder} }}}}{{{{ end }}}}\n", self.name)
    }

    /// What gives that text its type again.
    pub fn decoder(self) -> &'static str {
        match self.makes {
            Made::Number => " | atoi",
            Made::Certificate => " | fromJson",
            _ => "",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Call {
    pub function: Function,
    pub arguments: Vec<Value>,
    pub result: String,
}

/// The result of a function that makes a certificate.
#[derive(Clone, Default, Deserialize, serde::Serialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct KeyPair {
    pub cert: String,
    pub key: String,
}

/// How a call is answered. The calls of two renderings are matched by their order.
#[derive(Clone, Debug)]
pub enum Answer {
    /// Helm makes one up.
    New,
    Fixed(String),
    /// As this call was, if the arguments are the same.
    SameAs(Call),
    /// With one of these hashes, if it is of the password.
    HashAmong(Vec<String>),
}

pub type Script = Vec<(Function, Answer)>;

impl Call {
    pub fn key_pair(&self) -> KeyPair {
        serde_json::from_str(&self.result).unwrap_or_default()
    }

    /// An answer that differs from its result wherever it can, so that a second rendering shows every place that this
    /// went to, however short it is.
    pub fn other_answer(&self) -> Answer {
        let other = match self.function.makes {
            Made::Text => {
                let other = |c: char| match c {
                    '=' if self.function.name == "randBytes" => c,
                    _ if self.function.may_be_escaped() && !c.is_ascii_alphanumeric() => 'x',
                    _ => other_alphanumeric(c),
                };
                Some(self.result.chars().map(other).collect())
            }
            Made::Number => self
                .range()
                .zip(self.result.parse::<i64>().ok())
                .map(|(range, number)| if number + 1 < range.end { number + 1 } else { range.start }.to_string()),
            Made::Time => self.result.parse().ok().and_then(other_time),
            _ => None,
        };
        other.map_or(Answer::New, Answer::Fixed)
    }

    /// The same for keys too, which take Helm long to make. This one looks like a key, and is none.
    pub fn cheap_other_answer(&self) -> Answer {
        let garble = |pem: &str| {
            let line = |line: &str| {
                if line.starts_with('-') {
                    line.into()
                } else {
                    String::from_iter(line.chars().map(other_alphanumeric))
                }
            };
            String::from_iter(pem.split_inclusive('\n').map(line))
        };
        let KeyPair { cert, key } = self.key_pair();
        match self.function.makes {
            Made::PrivateKey => Answer::Fixed(garble(&self.result)),
            Made::Certificate => Answer::Fixed(json::encode(&KeyPair { cert: garble(&cert), key: garble(&key) })),
            _ => self.other_answer(),
        }
    }

    /// An answer that is the same in every plan. It is no key and no hash, even where the result is.
    pub fn constant_answer(&self) -> Answer {
        let constant = |c: char| match (self.function.name, c) {
            ("randBytes", '=') | ("uuidv4", '-') => c,
            ("randNumeric", _) => '1',
            _ => 'a',
        };
        Answer::Fixed(match self.function.makes {
            Made::Text if self.function.name == DERIVED => return Answer::New,
            Made::Text => self.result.chars().map(constant).collect(),
            Made::Number => self.range().unwrap_or_default().start.to_string(),
            Made::Time => "2000-01-01T00:00:00Z".into(),
            Made::Certificate => json::encode(&KeyPair { cert: "a".into(), key: "a".into() }),
            Made::Hash | Made::Ciphertext | Made::PrivateKey => "a:a".into(),
        })
    }

    /// That of `randInt`.
    pub fn range(&self) -> Option<std::ops::Range<i64>> {
        Some(self.arguments.first()?.as_i64()?..self.arguments.get(1)?.as_i64()?)
    }
}

impl Answer {
    pub fn to(&self, arguments: &[Value]) -> Option<String> {
        match self {
            Self::New => None,
            Self::Fixed(result) => Some(result.clone()),
            Self::SameAs(call) => (call.arguments == arguments).then(|| call.result.clone()),
            Self::HashAmong(hashes) => {
                let (password, user) = arguments.split_last()?;
                let is_cheap =
                    |hash: &str| hash.parse::<bcrypt::HashParts>().is_ok_and(|it| it.get_cost() <= HIGHEST_COST);
                let is_right =
                    |hash: &&String| is_cheap(hash) && bcrypt::verify(json::text(password), hash).unwrap_or(false);
                let hash = hashes.iter().find(is_right)?;
                Some(user.iter().map(|user| format!("{}:", json::text(user))).collect::<String>() + hash)
            }
        }
    }
}

/// Another character of the same sort, so that hex stays hex, and a letter stays one in either case.
pub fn other_alphanumeric(c: char) -> char {
    match c {
        '9' => '0',
        'f' => 'a',
        'F' => 'A',
        'z' => 'g',
        'Z' => 'G',
        _ if c.is_alphanumeric() => char::from_u32(u32::from(c) + 1).unwrap_or(c),
        _ => c,
    }
}

/// One that differs in each part, from the year to the fraction of a second.
fn other_time(time: Timestamp) -> Option<String> {
    let time = time.to_zoned(TimeZone::UTC);
    let earlier = time.checked_sub(1.year().months(1)).ok()?;
    let mut earlier = earlier.checked_sub(SignedDuration::new(37 * 3600 + 61, 111_111_111)).ok()?;
    if earlier.weekday() == time.weekday() {
        earlier = earlier.yesterday().ok()?;
    }
    Some(earlier.timestamp().to_string())
}
