//! Calendar days.

use chrono::{Datelike, NaiveDate};

/// Days since 1 January 1970, in whichever time zone the day was worked out.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub struct Day(pub i32);

impl Day {
    /// The range of an SQL `DATE`.
    pub const FIRST: Self = Self(-354_285);
    pub const LAST: Self = Self(2_932_896);

    /// Reads `Y-m-d`, or `Ymd`.
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Self> {
        let day = Self::from(date_of_plain_digits(text).or_else(|| date_of(text))?);
        (Self::FIRST..=Self::LAST).contains(&day).then_some(day)
    }

    pub fn date(self) -> NaiveDate {
        NaiveDate::from_epoch_days(self.0).unwrap_or_default()
    }

    /// As `Ymd`.
    pub fn compact(self) -> String {
        let date = self.date();
        format!("{:04}{:02}{:02}", date.year(), date.month(), date.day())
    }
}

/// `2003-06-15` and nothing else. chrono's parser would take longer than the rest of a warm read.
#[inline(always)]
fn date_of_plain_digits(text: &[u8]) -> Option<NaiveDate> {
    let &[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2] = text else {
        return None;
    };
    let number = |digits: &[u8]| {
        digits.iter().try_fold(0, |number, digit| {
            Some(number * 10 + char::from(*digit).to_digit(10)?)
        })
    };
    let year = number(&[y1, y2, y3, y4])? as i32;
    NaiveDate::from_ymd_opt(year, number(&[m1, m2])?, number(&[d1, d2])?)
}

#[cold]
fn date_of(text: &[u8]) -> Option<NaiveDate> {
    let text = str::from_utf8(text).ok()?.trim();
    // Of seven digits, nobody can tell which are the month's.
    if text.len() < "20030615".len() {
        return None;
    }
    let format = if text.contains('-') {
        "%Y-%m-%d"
    } else {
        "%Y%m%d"
    };
    NaiveDate::parse_from_str(text, format).ok()
}

impl From<NaiveDate> for Day {
    fn from(date: NaiveDate) -> Self {
        Self(date.to_epoch_days())
    }
}

impl std::fmt::Display for Day {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.date().fmt(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_are_read_whole_or_not_at_all() {
        assert_eq!(
            (Day::FIRST.to_string(), Day::LAST.compact()),
            ("1000-01-01".into(), "99991231".into())
        );
        for text in ["2003-06-15", " 2003-6-15 ", "20030615"] {
            assert_eq!(
                Day::parse(text.as_bytes()).unwrap().to_string(),
                "2003-06-15"
            );
        }
        for text in ["", "15-06-03", "2003-02-30", "2003-06-15 x", "2003111"] {
            assert_eq!(Day::parse(text.as_bytes()), None, "{text}");
        }
    }
}
