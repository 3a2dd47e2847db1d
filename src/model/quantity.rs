//! Kubernetes quantities, such as `500m` and `1Gi`.

use std::cmp::Ordering;
use std::fmt;

use serde_json::Value;

const NANOS: i128 = 1_000_000_000;
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// An exact amount. It compares by value, and displays as the server would store it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quantity {
    nanos: i128,
    notation: Notation,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Notation {
    #[default]
    Decimal,
    Binary,
    Exponent,
}

impl Quantity {
    pub fn whole(number: usize) -> Self {
        Self { nanos: NANOS.saturating_mul(number as i128), ..Self::default() }
    }

    /// Reads a string or a number. What is finer than a billionth rounds up, as in Kubernetes.
    pub fn from_json(value: &Value) -> Option<Self> {
        Self::parse(super::json::scalar_text(value)?.trim())
    }

    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (number, suffix) =
            unsigned.split_at(unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
        let power = |units: &[&str]| units.iter().position(|unit| *unit == suffix).and_then(|at| u8::try_from(at).ok());
        let (digits, exponent, notation) = match (power(&DECIMAL), power(&BINARY)) {
            (Some(at), _) => (digits, i32::from(at) * 3, Notation::Decimal),
            (_, Some(at)) => (digits.checked_mul(1 << (10 * at))?, 9, Notation::Binary),
            _ => (digits, i32::from(suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?) + 9, Notation::Exponent),
        };
        let exponent = exponent - i32::try_from(fraction.len()).ok()?;
        let scale = 10_i128.checked_pow(exponent.unsigned_abs());
        let nanos = match scale {
            _ if digits == 0 => 0,
            _ if exponent >= 0 => digits.checked_mul(scale?)?,
            Some(scale) => (digits - 1) / scale + 1,
            None => 1,
        };
        Some(Self { nanos: if text.starts_with('-') { -nanos } else { nanos }, notation })
    }
}

impl std::ops::Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let notation = if self.nanos == 0 { other.notation } else { self.notation };
        Self { nanos: self.nanos.saturating_add(other.nanos), notation }
    }
}

impl std::ops::Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + other * -1
    }
}

impl std::ops::Mul<i64> for Quantity {
    type Output = Self;

    fn mul(self, times: i64) -> Self {
        Self { nanos: self.nanos.saturating_mul(times.into()), ..self }
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos == other.nanos
    }
}

impl Eq for Quantity {}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.nanos == 0 {
            return f.write_str("0");
        }
        let binary = self.notation == Notation::Binary && self.nanos % NANOS == 0 && (self.nanos / NANOS).abs() >= 1024;
        let (mut amount, step, units) =
            if binary { (self.nanos / NANOS, 1024, &BINARY[..]) } else { (self.nanos, 1000, &DECIMAL[..]) };
        let mut power = 0;
        while amount % step == 0 && power + 1 < units.len() {
            amount /= step;
            power += 1;
        }
        match units[power] {
            unit if self.notation != Notation::Exponent || unit.is_empty() => write!(f, "{amount}{unit}"),
            _ => write!(f, "{amount}e{}", power as i32 * 3 - 9),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_display_in_their_stored_form() {
        for (text, stored) in [
            ("1000m", "1"),
            ("0.5", "500m"),
            ("1024Mi", "1Gi"),
            ("1.5Gi", "1536Mi"),
            ("0.5Ki", "512"),
            ("1073741824", "1073741824"),
            ("2000", "2k"),
            ("12e6", "12e6"),
            ("-.1", "-100m"),
            ("0Gi", "0"),
            ("1e-12", "1e-9"),
        ] {
            assert_eq!(Quantity::parse(text).unwrap().to_string(), stored, "{text}");
        }
    }

    #[test]
    fn other_text_is_no_quantity() {
        for text in ["", "Gi", "1GB", "1.2.3", "1e", "--1", "1e999", "1 Gi"] {
            assert_eq!(Quantity::parse(text), None, "{text}");
        }
    }
}
