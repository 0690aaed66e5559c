use super::*;
use crate::testing::for_seeds;
use chrono::{Datelike, Month, NaiveDate, Weekday};
use fastrand::Rng;
use std::ops::RangeInclusive;

#[test]
fn dates_read_as_people_mean_them() {
    let spellings = "15/6/03|15/06/2003| 15 / 6 / 03 |15.06.2003|15. 6. 2003|15-6-03|2003-06-15|2003/6/15|20030615|15 June 2003|\
        15\u{a0}JUNE  2003|15th of June, 2003|June 15, 2003|15-Jun-2003 23:59:59 EST|2003-06-15T23:30:00-05:00|\
        2003-06-15 08:00|2003-06-15T08:00:00 0100|Sun, 15 Jun 2003 08:00:00 +0100|Sunday, 15-Jun-03 08:00:00 GMT|Sun Jun 15 08:00:00 2003";
    for spelling in spellings.split('|') {
        assert_eq!(
            parse(spelling),
            Expiry::On(Day::parse(b"2003-06-15").unwrap()),
            "{spelling}"
        );
    }
    for (spelling, day) in [
        ("05/06/03", "2003-06-05"),
        ("1/1/70", "1970-01-01"),
        ("1/1/69", "2069-01-01"),
        ("11 June 2222", "2222-06-11"),
        ("1 Sept 2001", "2001-09-01"),
        ("1 September 2001", "2001-09-01"),
    ] {
        assert_eq!(
            parse(spelling),
            Expiry::On(Day::parse(day.as_bytes()).unwrap()),
            "{spelling}"
        );
    }
}

#[test]
fn a_weekday_must_fit_the_date() {
    for text in [
        "Fri, 10/02/2026",
        "10/02/2026 09:00 (Friday)",
        "Monday, June 16, 2020",
    ] {
        assert_eq!(parse(text), Expiry::Unreadable, "{text}");
    }
    let day = Day::parse(b"2026-02-10").unwrap();
    for text in ["Tue, 10/02/2026", "Tues. 10 Feb 2026 5:00 p.m."] {
        assert_eq!(parse(text), Expiry::On(day), "{text}");
    }
}

#[test]
fn the_start_of_a_range_is_no_expiry() {
    for text in [
        "2003-06-15T10:00/2033-06-15T10:00",
        "15/6/03 9:00 to 15/6/33",
        "15 June 2003 9:00 - 15 June 2033",
        "1 June 2003 9:00 to 1 Sept 2033",
    ] {
        assert_eq!(parse(text), Expiry::Unreadable, "{text}");
    }
}

#[test]
fn what_is_no_date_is_never_taken_for_one() {
    for text in ["never", " Never ", "0", ""] {
        assert_eq!(parse(text), Expiry::Never, "{text}");
    }
    for text in [
        "soon",
        "6/15/03",
        "31/2/03",
        "June 2003",
        "2003",
        "15/6",
        "15/6/3",
        "1/2/3/4",
        "May June 1 2003",
        "é/é/éé",
        "0000-00-00",
    ] {
        assert_eq!(parse(text), Expiry::Unreadable, "{text}");
    }
}

/// In the notation of `strftime`, but `%e` and `%n` are the day and the month unpadded, and `%o` is as in `15th`.
const WITH_FULL_YEAR: [&str; 15] = [
    "%d/%m/%Y",
    "%e/%n/%Y",
    "%e. %n. %Y",
    "%d\u{2013}%m\u{2013}%Y",
    "%Y-%m-%d",
    "%Y/%n/%e",
    "%Y%m%d",
    "%e %B %Y",
    "%e%o of %B, %Y",
    "%B %e, %Y",
    "%b. %e%o %Y",
    "%d-%b-%Y",
    "%Y %B %e",
    "%a, %d %b %Y",
    "%A, %d/%m/%Y",
];
const WITH_SHORT_YEAR: [&str; 5] = [
    "%d/%m/%y",
    "%e.%n.%y",
    "%e-%n-%y",
    "%b %e, %y",
    "%A, %d-%b-%y",
];
const TIMES: [&str; 6] = [
    "",
    " 9:05",
    " at 11:30 p.m.",
    " 23:59:59 EST",
    " 00:00:00 +1400",
    " 23:30:00.250-05:00",
];

/// A day as someone might name it. The calendar need not have it.
#[derive(Clone, Copy)]
struct Named {
    year: i32,
    month: u32,
    day: u32,
    weekday: Weekday,
}

impl Named {
    fn random(rng: &mut Rng, years: RangeInclusive<i32>) -> Self {
        let first = NaiveDate::from_ymd_opt(*years.start(), 1, 1).unwrap();
        let last = NaiveDate::from_ymd_opt(*years.end(), 12, 31).unwrap();
        let days = rng.i32(first.to_epoch_days()..=last.to_epoch_days());
        let date = NaiveDate::from_epoch_days(days).unwrap();
        Self {
            year: date.year(),
            month: date.month(),
            day: date.day(),
            weekday: date.weekday(),
        }
    }

    fn expiry(self) -> Expiry {
        match NaiveDate::from_ymd_opt(self.year, self.month, self.day) {
            Some(date) => Expiry::On(date.into()),
            None => Expiry::Unreadable,
        }
    }

    fn written(self, format: &str) -> String {
        let month = Month::try_from(self.month as u8).unwrap().name();
        let weekday = [
            "Monday",
            "Tuesday",
            "Wednesday",
            "Thursday",
            "Friday",
            "Saturday",
            "Sunday",
        ][self.weekday.num_days_from_monday() as usize];
        let ending = match self.day {
            1 | 21 | 31 => "st",
            2 | 22 => "nd",
            3 | 23 => "rd",
            _ => "th",
        };
        format
            .replace("%Y", &format!("{:04}", self.year))
            .replace("%y", &format!("{:02}", self.year % 100))
            .replace("%m", &format!("{:02}", self.month))
            .replace("%n", &self.month.to_string())
            .replace("%B", month)
            .replace("%b", &month[..3])
            .replace("%d", &format!("{:02}", self.day))
            .replace("%e", &self.day.to_string())
            .replace("%o", ending)
            .replace("%A", weekday)
            .replace("%a", &weekday[..3])
    }

    /// With any time of day, in either case, and perhaps in quotes.
    fn typed(self, format: &str, rng: &mut Rng) -> String {
        let mut text = self.written(format) + rng.choice(TIMES).unwrap();
        if rng.bool() {
            text = text.to_uppercase();
        }
        let padding = rng.choice(["", " ", "\"", "'", "\u{feff}"]).unwrap();
        format!("{padding}{text}{padding}")
    }
}

#[test]
fn any_day_in_any_format_reads_back_as_itself() {
    for_seeds(300, |rng| {
        let named = Named::random(rng, 1000..=9999);
        for format in WITH_FULL_YEAR {
            let text = named.typed(format, rng);
            assert_eq!(parse(&text), named.expiry(), "{text}");
        }
        for format in ["%Y-%m-%dT23:30:00Z", "%a %b %e 08:00:00 UTC %Y"] {
            let text = named.written(format);
            assert_eq!(parse(&text), named.expiry(), "{text}");
        }
    });
}

#[test]
fn every_two_digit_year_is_one_from_1970_to_2069() {
    for_seeds(3, |rng| {
        for year in 1970..=2069 {
            let named = Named::random(rng, year..=year);
            for format in WITH_SHORT_YEAR {
                let text = named.typed(format, rng);
                assert_eq!(parse(&text), named.expiry(), "{text}");
            }
        }
    });
}

#[test]
fn a_day_that_the_calendar_lacks_never_runs_over_into_the_next_month() {
    for_seeds(300, |rng| {
        let mut named = Named::random(rng, 1000..=9999);
        named.day = rng.choice([0, 29, 30, 31, 32]).unwrap();
        for format in WITH_FULL_YEAR {
            let has_weekday = format.to_lowercase().contains("%a");
            if !has_weekday {
                let text = named.typed(format, rng);
                assert_eq!(parse(&text), named.expiry(), "{text}");
            }
        }
    });
    assert_eq!(parse("29/2/1900"), Expiry::Unreadable);
    assert_eq!(parse("31/12/0999"), Expiry::Unreadable);
}

#[test]
fn numbers_are_never_read_month_first() {
    for_seeds(500, |rng| {
        let meant = Named::random(rng, 1970..=2069);
        let day_first = Named {
            day: meant.month,
            month: meant.day,
            ..meant
        };
        let text = meant.typed("%m/%d/%Y", rng);
        assert_eq!(parse(&text), day_first.expiry(), "{text}");
    });
}

#[test]
fn any_wrong_weekday_makes_a_date_unreadable() {
    for_seeds(300, |rng| {
        let mut named = Named::random(rng, 1000..=9999);
        for _ in 0..rng.usize(1..7) {
            named.weekday = named.weekday.succ();
        }
        for format in ["%a, %d %b %Y", "%A %d/%m/%Y", "%Y-%m-%d 09:00 (%A)"] {
            let text = named.written(format);
            assert_eq!(parse(&text), Expiry::Unreadable, "{text}");
        }
    });
}

#[test]
fn no_range_passes_for_one_day() {
    for_seeds(500, |rng| {
        let format = rng.choice(["%d/%m/%Y", "%e.%n.%y", "%Y-%m-%d", "%e %B %Y", "%b %e, %Y"]);
        let start = Named::random(rng, 1970..=2020).written(format.unwrap());
        let end = Named::random(rng, 2021..=2069).written(format.unwrap());
        let time = rng.choice(TIMES).unwrap();
        let link = rng.choice([" to ", " - ", " "]).unwrap();
        let text = format!("{start}{time}{link}{end}{time}");
        assert_eq!(parse(&text), Expiry::Unreadable, "{text}");
    });
}

#[test]
fn a_date_that_lacks_a_part_is_not_completed() {
    for_seeds(200, |rng| {
        let named = Named::random(rng, 1970..=2069);
        for format in ["%B %Y", "%e %B", "%d/%m", "%m/%Y", "%Y-%m", "%Y", "%A"] {
            let text = named.written(format);
            assert_eq!(parse(&text), Expiry::Unreadable, "{text}");
        }
    });
}
