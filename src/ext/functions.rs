//! Tally's own functions. `php/stubs/tally.php` documents them, and a test holds the two together.

use super::answer::scalar;
use super::call::{Call, Outcome, Plain, bytes_of, int_of, mask};
use super::signature::{Function, function};
use super::state::{self, quietly, with_site, with_worker};
use super::{glue, request, session};
use crate::data::Data;
use crate::db::{Patience, Value};
use crate::declaration::{Arguments, Context};
use crate::error::{Error, quoted, require};
use crate::features::counters::{self, Days};
use crate::features::limits::{self, Bucket, Mode, Rule, Verdict};
use crate::features::members::{self, Field, Id};
use crate::features::{expiry, notify};
use crate::operate::{self, FEATURES, health, housekeeping, status};
use crate::outbox::Mail;
use crate::site::{Site, Worker};
use crate::sys::clock::Clock;
use crate::{data, settings};
use ext_php_rs::types::ZendHashTable;

pub const ALL: &[Function] = &[
    function!(
        "tally_hit(string $key = '', int $by = 1): bool",
        hit,
        hit_quickly
    ),
    function!(
        "tally_hits(string $key = '', ?string $from = null, ?string $to = null): int",
        hits
    ),
    function!(
        "tally_top(int $n = 10, ?string $from = null, ?string $to = null, string $prefix = ''): array",
        top
    ),
    function!("tally_recent_hits(int $seconds = 3600): int", recent_hits),
    function!("tally_forget(string $key): void", forget),
    function!(
        "tally_allow(string $key, int $limit, int $period, int $cost = 1, ?bool $cluster = null): bool",
        allow,
        allow_quickly
    ),
    function!(
        "tally_limit(string $key, int $limit, int $period, int $cost = 1, ?bool $cluster = null): Tally\\Verdict",
        limit,
        limit_quickly
    ),
    function!(
        "tally_bucket(string $key, int $burst, float $perSecond, int $cost = 1): Tally\\Verdict",
        bucket
    ),
    function!(
        "tally_limit_reset(string $key, ?bool $cluster = null): void",
        limit_reset
    ),
    function!(
        "tally_notify(string $key, int $limit, int $period, string $to, string $subject, string $body = '', ?bool $cluster = null): bool",
        notify
    ),
    function!(
        "tally_member_hit(int|string $member, array $fields = []): bool",
        member_hit
    ),
    function!("tally_member(int|string $member): ?array", member),
    function!(
        "tally_members_online(int $seconds = 300): array",
        members_online
    ),
    function!(
        "tally_session_flush(?string $sessionId = null): int",
        session::flush
    ),
    function!(
        "tally_session_gc(?int $maxIdle = null): int",
        session::collect
    ),
    function!(
        "tally_expiry_hit(string $url, string $expiry, string $owner, string $message = ''): bool",
        expiry_hit
    ),
    function!("tally_expiry_run(bool $dryRun = false): array", expiry_run),
    function!("tally_flush(): array", |_| Ok(with_site(|site| {
        operate::flush(site, &FEATURES)
    })?)),
    function!("tally_degraded(): bool", degraded),
    function!("tally_tick(): void", tick),
    function!("tally_status(): array", status),
    function!("tally_freeze_time(?int $unixTime): void", freeze_time),
    function!(
        "tally_admin(string $operation, array $arguments = []): mixed",
        administer
    ),
];

pub const VERDICT_METHODS: &[Function] = &[
    function!("__construct()", |_| Ok(())),
    function!("headers(): array", headers),
];

#[inline(always)]
fn hit_quickly(call: Plain, site: &Site) -> Option<bool> {
    counters::hit_quickly(site, call.string(0)?, call.int(1, 1)?.try_into().ok()?).map(|()| true)
}

fn hit(call: &Call) -> Outcome<bool> {
    let (key, by) = (call.string(0)?, call.int(1, 1)?);
    counters::check(by)?;
    Ok(quietly(
        |site| counters::hit(site, key, by as u64).map(|()| true),
        |_| false,
    )?)
}

fn hits(call: &Call) -> Outcome<i64> {
    let (key, days) = (
        call.string(0)?,
        Days::parse(call.string_or_null(1)?, call.string_or_null(2)?)?,
    );
    Ok(quietly(|site| counters::hits(site, key, days), |_| 0)?)
}

fn top(call: &Call) -> Outcome<Data> {
    let (length, days, prefix) = (
        call.int(0, 10)?,
        Days::parse(call.string_or_null(1)?, call.string_or_null(2)?)?,
        call.string(3)?,
    );
    Ok(quietly(
        |site| counters::top(site, Patience::Page, length, days, prefix),
        |_| Data::List(Vec::new()),
    )?)
}

fn recent_hits(call: &Call) -> Outcome<i64> {
    let seconds = call.int(0, 3600)?;
    Ok(quietly(|site| counters::recent_hits(site, seconds), |_| 0)?)
}

fn forget(call: &Call) -> Outcome<()> {
    let key = call.string(0)?;
    Ok(with_site(|site| counters::forget(site, key))?)
}

#[cold]
fn without_store(limit: i64, cost: i64, error: &Error) -> Verdict {
    Verdict::without_store(
        limit,
        cost,
        error,
        with_worker(|worker| worker.settings.fail_open),
    )
}

#[inline(always)]
fn attempt_quickly<T>(
    call: Plain,
    site: &Site,
    mode: Mode,
    answer: impl Fn(Verdict) -> T,
) -> Option<T> {
    let rule = Rule::checked(call.int(1, 0)?, call.int(2, 0)?, call.int(3, 1)?).ok()?;
    limits::attempt_quickly(
        site,
        call.string(0)?,
        rule,
        mode,
        call.bool_or_null(4)?,
        answer,
    )
}

#[inline(always)]
fn allow_quickly(call: Plain, site: &Site) -> Option<bool> {
    attempt_quickly(call, site, Mode::Allow, |verdict| verdict.allowed)
}

#[inline(always)]
fn limit_quickly(call: Plain, site: &Site) -> Option<Verdict> {
    attempt_quickly(call, site, Mode::Verdict, |verdict| verdict)
}

fn attempt(call: &Call, mode: Mode) -> Outcome<Verdict> {
    let (key, limit, period, cost, cluster) = (
        call.string(0)?,
        call.int(1, 0)?,
        call.int(2, 0)?,
        call.int(3, 1)?,
        call.bool_or_null(4)?,
    );
    let rule = Rule::new(limit, period, cost)?;
    Ok(quietly(
        |site| limits::attempt(site, key, rule, mode, cluster),
        |error| without_store(limit, cost, error),
    )?)
}

fn allow(call: &Call) -> Outcome<bool> {
    Ok(attempt(call, Mode::Allow)?.allowed)
}

fn limit(call: &Call) -> Outcome<Verdict> {
    attempt(call, Mode::Verdict)
}

fn bucket(call: &Call) -> Outcome<Verdict> {
    let (key, burst, per_second, cost) = (
        call.string(0)?,
        call.int(1, 0)?,
        call.float(2)?,
        call.int(3, 1)?,
    );
    let bucket = Bucket::new(burst, per_second, cost)?;
    Ok(quietly(
        |site| bucket.attempt(site, key),
        |error| without_store(burst, cost, error),
    )?)
}

fn limit_reset(call: &Call) -> Outcome<()> {
    let (key, cluster) = (call.string(0)?, call.bool_or_null(1)?);
    Ok(quietly(|site| limits::reset(site, key, cluster), |_| ())?)
}

fn headers(call: &Call) -> Outcome<Data> {
    // SAFETY: this is a method of the final class Verdict, which has five properties.
    let [allowed, limit, remaining, retry_after] =
        [0, 1, 2, 3].map(|position| unsafe { glue::tally_verdict_property(call.frame, position) });
    let headers = [
        ("RateLimit-Limit", limit),
        ("RateLimit-Remaining", remaining),
        ("RateLimit-Reset", retry_after),
        ("Retry-After", retry_after),
    ];
    Ok(Data::map(
        headers
            .into_iter()
            .take(if allowed != 0 { 2 } else { 4 })
            .map(|(name, value)| (name, value.to_string())),
    ))
}

fn notify(call: &Call) -> Outcome<bool> {
    let (key, limit, period) = (call.string(0)?, call.int(1, 0)?, call.int(2, 0)?);
    let (to, subject, body, cluster) = (
        call.string(3)?,
        call.string(4)?,
        call.string(5)?,
        call.bool_or_null(6)?,
    );
    let rule = Rule::new(limit, period, 1)?;
    let to = settings::recipients(&String::from_utf8_lossy(to))
        .map_err(|why| Error::Argument(format!("$to {why}")))?;
    require(!to.is_empty(), "$to must name an address")?;
    Mail::check(subject, body)?;
    Ok(quietly(
        |site| {
            notify::notify(
                site,
                key,
                rule,
                &Mail::new(site, &to, subject, body),
                cluster,
            )
        },
        |_| false,
    )?)
}

#[inline(always)]
fn member_id(call: &Call) -> Outcome<Id<'_>> {
    let id = call.typed(0, mask::INT | mask::STRING)?;
    match id.and_then(int_of) {
        Some(number) => Ok(Id::number(number)),
        None => Ok(Id::parse(id.and_then(bytes_of).unwrap_or_default())?),
    }
}

fn fields(given: &ZendHashTable) -> Outcome<Vec<Field>> {
    let (mut fields, mut entries) = (Vec::new(), given.iter());
    while let Some((name, value)) = entries.next_zval() {
        let name = bytes_of(&name).map_or_else(
            || int_of(&name).unwrap_or(0).to_string().into(),
            <[u8]>::to_vec,
        );
        let value = match scalar(value) {
            Some(Data::Null) => Value::Null,
            Some(Data::Bool(flag)) => Value::Int(flag.into()),
            Some(Data::Int(number)) => Value::Int(number),
            Some(Data::Float(number)) => number.to_string().into(),
            Some(Data::Bytes(text)) => Value::Text(text),
            _ => {
                return Err(Error::Argument(format!(
                    "$fields[{}] must be a scalar or null; use json_encode()",
                    quoted(&name)
                ))
                .into());
            }
        };
        fields.push(with_worker(|worker| {
            Field::new(&worker.settings, &name, value)
        })?);
    }
    Ok(fields)
}

#[inline(always)]
fn member_hit(call: &Call) -> Outcome<bool> {
    let (id, fields) = (member_id(call)?, call.array(1)?.map(fields).transpose()?);
    Ok(quietly(
        |site| members::hit(site, &id, fields.as_deref().unwrap_or_default()).map(|()| true),
        |_| false,
    )?)
}

fn member(call: &Call) -> Outcome<Option<Data>> {
    let id = member_id(call)?;
    let member = quietly(|site| members::member(site, &id), |_| None)?;
    Ok(member.map(|member| {
        data! { "hits" => member.hits, "seen" => Data::time(member.seen) }
            .and(Data::map(member.fields))
    }))
}

fn members_online(call: &Call) -> Outcome<Data> {
    let seconds = call.int(0, 300)?;
    Ok(Data::list(
        quietly(|site| members::online(site, seconds), |_| Vec::new())?
            .into_iter()
            .map(|member| member.0),
    ))
}

fn expiry_hit(call: &Call) -> Outcome<bool> {
    let (url, date, owner, message) = (
        call.string(0)?,
        call.string(1)?,
        call.string(2)?,
        call.string(3)?,
    );
    Ok(quietly(
        |site| expiry::hit(site, url, date, owner, message),
        |_| false,
    )?)
}

fn expiry_run(call: &Call) -> Outcome<Data> {
    let is_dry = call.bool(0)?;
    Ok(with_site(|site| expiry::run_now(site, is_dry))?)
}

fn degraded(_: &Call) -> Outcome<bool> {
    Ok(state::is_in_use() && with_worker(|worker| worker.is_degraded()))
}

fn tick(_: &Call) -> Outcome<()> {
    session::finish_moves_if_closed().unwrap_or_else(|error| state::fault(&error));
    let work = |site: &crate::site::Site| {
        housekeeping::claim(site, &FEATURES)
            .into_iter()
            .for_each(|due| due.run(site, &FEATURES, Patience::Slice));
        Ok(())
    };
    quietly(work, |_| ())?;
    with_worker(Worker::begin_afresh);
    Ok(())
}

/// With no store to read, says why, and how many calls of this process have failed.
fn status(_: &Call) -> Outcome<Data> {
    let known = with_site(|site| Ok(status::status(site, &FEATURES, health::known(site))));
    Ok(known.unwrap_or_else(|error| with_worker(|worker| status::without_store(worker, &error))))
}

fn freeze_time(call: &Call) -> Outcome<()> {
    let frozen = call.int_or_null(0)?;
    require(
        frozen.is_none_or(|time| (1..1 << 32).contains(&time)),
        "$unixTime must be from 1 to 2^32 - 1",
    )?;
    if !with_worker(|worker| worker.settings.testing) {
        return Err(Error::Setting(
            "tally_freeze_time() is for tests; set tally.testing=1 to allow it".into(),
        )
        .into());
    }
    with_worker(|worker| {
        worker.set_clock(Clock {
            frozen: frozen.map(crate::time::UnixTime),
        })
    });
    Ok(())
}

fn administer(call: &Call) -> Outcome<Data> {
    let operation = String::from_utf8_lossy(call.string(0)?);
    let values = call.array(1)?.into_iter().flat_map(ZendHashTable::values);
    // A page may read its own site. It may not become another, or reach files that `open_basedir` keeps from it.
    if !*request::IS_COMMAND_LINE
        && !FEATURES
            .operation(&operation)
            .is_some_and(|found| found.is_for_pages)
    {
        return Err(Error::Argument(format!(
            "{} is for the command line only",
            quoted(operation.as_bytes())
        ))
        .into());
    }
    let values = values.map(scalar).collect();
    if operation == "use_config" {
        let mut given = Arguments::new(&operation, values);
        given.require_at_most(1)?;
        state::use_config(given.take("file")?);
        return Ok(Data::Null);
    }
    Ok(with_worker(|worker| {
        operate::run_operation(
            &mut Context {
                worker,
                features: &FEATURES,
            },
            &operation,
            values,
        )
    })?)
}
