//! The arguments of each operation in `admin`, checked before it runs.
//!
//! A missing argument often means "all of them", so one of the wrong type must never pass for missing.

use crate::data::Data;
use crate::error::{Error, Result, quoted, require};
use crate::features::counters::Days;
use Parameter::{Flag, Int, Text};

/// A type and a name. Any may be left out, or be null.
#[derive(Clone, Copy)]
enum Parameter {
    Text(&'static str),
    Int(&'static str),
    Flag(&'static str),
}

/// None for a name that is no operation.
fn parameters(operation: &str) -> Option<&'static [Parameter]> {
    Some(match operation {
        "catch_stop" | "is_stopping" => &[],
        "check" => &[Text("time zone")],
        "dashboard_status" => &[],
        "events" => &[],
        "events_edit" => &[
            Int("uid"),
            Text("event"),
            Int("limit"),
            Int("period"),
            Flag("reset"),
        ],
        "expiry_list" => &[],
        "expiry_scan" => &[Text("address"), Flag("dry run")],
        "health" | "status" => &[Text("set-up")],
        "hits" | "hits_by_day" => &[Text("key"), Text("from"), Text("to")],
        "hits_by_minute" | "members_online" => &[Int("seconds")],
        "is_busy" | "is_unused" => &[],
        "limits" => &[Text("key"), Flag("only reached"), Int("most")],
        "limits_reset" => &[Text("key")],
        "move" => &[Text("old store")],
        "notify" => &[Text("recipient")],
        "now" => &[],
        "outbox" | "outbox_retry" | "outbox_drop" => &[Text("id")],
        "rejected" | "rejected_retry" | "rejected_drop" => &[Int("id")],
        "rejected_count" => &[],
        "repair" | "verify" => &[],
        "report" => &[Text("message"), Text("detail")],
        "require_store" | "stores" => &[],
        "schema" => &[Flag("for SQLite")],
        "send_mail" | "serve" => &[],
        "sessions_gc" => &[Text("save path"), Text("serializer"), Int("idle seconds")],
        "settings" => &[],
        "top" => &[Text("prefix"), Text("from"), Text("to"), Int("count")],
        "trust_clock" => &[],
        "unknown_setting" => &[Text("name")],
        "use_config" => &[Text("file")],
        _ => return None,
    })
}

impl Parameter {
    fn takes(self, value: &Data) -> bool {
        matches!(
            (self, value),
            (_, Data::Null)
                | (Text(_), Data::Bytes(_))
                | (Int(_), Data::Int(_))
                | (Flag(_), Data::Bool(_))
        )
    }

    fn demand(self) -> String {
        match self {
            Text(name) => format!("({name}) must be a string or null"),
            Int(name) => format!("({name}) must be an int or null"),
            Flag(name) => format!("({name}) must be a bool or null"),
        }
    }
}

pub struct Arguments(Vec<Data>);

impl Arguments {
    /// In `given`, None stands for a value that is no scalar.
    pub fn checked(operation: &str, given: Vec<Option<Data>>) -> Result<Self> {
        let name = quoted(operation.as_bytes());
        let parameters = parameters(operation)
            .ok_or_else(|| Error::Argument(format!("{name} is no operation")))?;
        if given.len() > parameters.len() {
            return Err(Error::Argument(format!(
                "$arguments has {} values, and {name} takes {}",
                given.len(),
                parameters.len()
            )));
        }
        let mut values = Vec::new();
        for (position, (value, parameter)) in given.into_iter().zip(parameters).enumerate() {
            let Some(value) = value.filter(|value| parameter.takes(value)) else {
                return Err(Error::Argument(format!(
                    "$arguments[{position}] of {name} {}",
                    parameter.demand()
                )));
            };
            values.push(value);
        }
        Ok(Self(values))
    }

    pub(super) fn bytes(&self, position: usize) -> Option<&[u8]> {
        match self.0.get(position) {
            Some(Data::Bytes(bytes)) => Some(bytes),
            _ => None,
        }
    }

    pub fn text(&self, position: usize) -> Option<String> {
        self.bytes(position)
            .map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }

    pub(super) fn int(&self, position: usize) -> Option<i64> {
        match self.0.get(position) {
            Some(Data::Int(number)) => Some(*number),
            _ => None,
        }
    }

    /// The second and the third, which the command calls `--from` and `--to`.
    pub(super) fn days(&self) -> Result<Days> {
        let days = Days::parse(self.bytes(1), self.bytes(2))?;
        require(
            days.first <= days.last,
            "--from is later than --to; swap them",
        )?;
        Ok(days)
    }

    pub(super) fn flag(&self, position: usize) -> bool {
        self.0.get(position) == Some(&Data::Bool(true))
    }
}
