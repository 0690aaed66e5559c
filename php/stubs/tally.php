<?php

/**
 * Tally's functions and classes, for editors and type checkers. This file is never run.
 *
 * Keys are bytes. Periods are seconds, times are Unix seconds, and days are `Y-m-d` in tally.timezone or PHP's zone.
 * A wrong argument throws ValueError. Any other fault is logged and counted, and throws only where stated.
 */

declare(strict_types=1);

namespace {
    /**
     * Gives settings, named without `tally.`, for the rest of the request or script. The server's own win over them.
     * A later call adds to them, unless it names another `site`. Null takes a setting back.
     *
     * @param array<string, scalar|list<string>|null> $settings
     */
    function tally_configure(array $settings): void
    {
    }

    /** Adds to today's count of a key. The key '' is the site total. False if it was not recorded. */
    function tally_hit(string $key = '', int $by = 1): bool
    {
    }

    /** A key's hits, flushed or not. Both days are included, and null leaves that end open. */
    function tally_hits(string $key = '', ?string $from = null, ?string $to = null): int
    {
    }

    /**
     * The hits of up to 10,000 keys, each in its key's place: [7 => 'post:7'] gives [7 => 1250].
     *
     * @template Place of array-key
     * @param array<Place, string|int> $keys
     * @return array<Place, int>
     */
    function tally_hits_many(array $keys, ?string $from = null, ?string $to = null): array
    {
    }

    /**
     * The keys with most hits, most first, without the site total.
     *
     * @return list<array{key: string, hits: int}>
     */
    function tally_top(int $n = 10, ?string $from = null, ?string $to = null, string $prefix = ''): array
    {
    }

    /** The site total in every minute that overlaps the last $seconds, up to 48 hours. */
    function tally_recent_hits(int $seconds = 3600): int
    {
    }

    /**
     * Deletes a key's counts and visitors, flushed or not.
     *
     * @throws Tally\Exception
     */
    function tally_forget(string $key): void
    {
    }

    /**
     * Counts a page view: a hit and a visitor of the site and of $key, and the referring host. False, with nothing
     * counted, for a bot, a prefetch or prerender, HEAD and OPTIONS.
     *
     * @param string|null $key Null stands for tally_page().
     * @param array<array-key, mixed>|null $server Stands for $_SERVER.
     */
    function tally_view(?string $key = null, ?array $server = null): bool
    {
    }

    /**
     * The key that tally_view() and the beacon use for a path: as a browser spells it, without its query, and with
     * `:token` and `:email` in place of what looks like a secret.
     *
     * @param string|null $path Null stands for the request's.
     */
    function tally_page(?string $path = null): string
    {
    }

    /** A key's different visitors on each day, added up over the days. Above 500 a day, it is an estimate. */
    function tally_visitors(string $key = '', ?string $from = null, ?string $to = null): int
    {
    }

    /**
     * The other sites that have sent most views, most first.
     *
     * @return list<array{host: string, hits: int}>
     */
    function tally_referrers(int $n = 10, ?string $from = null, ?string $to = null): array
    {
    }

    /** Whether a user agent is a program's, and not a person's browser. */
    function tally_is_bot(string $userAgent): bool
    {
    }

    /** Whether $cost more stays within $limit in the last $period seconds. Logs it if so; a cost of 0 only asks. */
    function tally_allow(string $key, int $limit, int $period, int $cost = 1, ?bool $cluster = null): bool
    {
    }

    /** Like tally_allow(), with what remains and when to retry. */
    function tally_limit(string $key, int $limit, int $period, int $cost = 1, ?bool $cluster = null): Tally\Verdict
    {
    }

    /** A token bucket that holds $burst tokens and gains $perSecond. */
    function tally_bucket(string $key, int $burst, float $perSecond, int $cost = 1): Tally\Verdict
    {
    }

    /** Clears all that a key has used: logs, bucket and notifications. */
    function tally_limit_reset(string $key, ?bool $cluster = null): void
    {
    }

    /**
     * Who is asking, as a key for a limit: an IPv4 address, or the /56 of an IPv6 one. '' if there is none.
     *
     * @param array<array-key, mixed>|null $server Stands for $_SERVER.
     * @param bool $cloudflare Also believes Cloudflare's ranges, from which any of its customers can send requests.
     */
    function tally_client(?array $server = null, bool $cloudflare = false): string
    {
    }

    /**
     * Queues a message unless $limit have been queued in the last $period seconds. True if it was queued.
     *
     * @param string $to Mail addresses, and webhooks of tally.webhooks as `@name`.
     * @param bool $digest What is held back goes out by itself, as one message, as soon as the limit allows.
     */
    function tally_notify(
        string $key,
        int $limit,
        int $period,
        string $to,
        string $subject,
        string $body = '',
        ?bool $cluster = null,
        bool $digest = false
    ): bool {
    }

    /**
     * Adds a hit to a member, who is last seen now.
     *
     * @param array<string, scalar|null> $fields Columns listed in tally.members_fields.
     */
    function tally_member_hit(int|string $member, array $fields = []): bool
    {
    }

    /**
     * A member's hits, last-seen time and fields, flushed or not. Null for an unknown member.
     *
     * @return array{hits: int, seen: int|null, ...<string, int|string|null>}|null
     */
    function tally_member(int|string $member): ?array
    {
    }

    /**
     * The members seen in the last $seconds, most recent first.
     *
     * @return list<int|string>
     */
    function tally_members_online(int $seconds = 300): array
    {
    }

    /** Moves a session's hits and last-seen time into the store, and returns the hits. Null is the current one. */
    function tally_session_flush(?string $sessionId = null): int
    {
    }

    /** Harvests and removes idle session files, and returns how many. Null is session.gc_maxlifetime. */
    function tally_session_gc(?int $maxIdle = null): int
    {
    }

    /** Notes a page for Sunday's recheck. True if it has expired and is recorded. */
    function tally_expiry_hit(string $url, string $expiry, string $owner, string $message = ''): bool
    {
    }

    /**
     * Does every step of the expiry checker that is due.
     *
     * @return array<string, mixed>
     * @throws Tally\Exception
     */
    function tally_expiry_run(bool $dryRun = false): array
    {
    }

    /**
     * Writes all that was recorded before the call, and sends due mail.
     *
     * @return array<string, mixed>
     * @throws Tally\Exception
     */
    function tally_flush(): array
    {
    }

    /**
     * Whether, since the request began or the last tally_tick(), a call has failed to record, or has answered
     * without the store or the database. A page that sees true should not be cached.
     */
    function tally_degraded(): bool
    {
    }

    /** Does what the end of a web request does, for a worker whose request never ends. */
    function tally_tick(): void
    {
    }

    /**
     * Health, fill, backlog, last flush, outbox and faults, without asking the database.
     *
     * @return array<string, mixed>
     */
    function tally_status(): array
    {
    }

    /**
     * Sets this request's clock, or with null releases it.
     *
     * @throws Tally\Exception Unless tally.testing is 1.
     */
    function tally_freeze_time(?int $unixTime): void
    {
    }

    /**
     * @internal For the tally command and the dashboard of the same release.
     * @param list<scalar|null> $arguments
     * @throws Tally\Exception
     */
    function tally_admin(string $operation, array $arguments = []): mixed
    {
    }

    /**
     * Adds $by to a key's fixed window, unless its count has reached $limit. Null if Tally cannot keep the key.
     *
     * @internal For the Laravel integration of the same release.
     * @param string $name With $label, what `tally limits` lists the key as.
     * @param bool $hasLooked For a count of the caller's own. If not, the answer may be `unsure`, adding nothing.
     * @param int|null $now A test's time, in milliseconds.
     * @return array{count: int, seconds: int, refused: bool, unsure: bool}|null
     */
    function tally_window(
        string $application,
        string $key,
        int $by,
        int $period,
        ?int $limit,
        string $name,
        string $label,
        bool $hasLooked,
        ?int $now,
        ?bool $cluster = null
    ): ?array {
    }

    /** @internal For the Laravel integration of the same release. */
    function tally_window_clear(string $application, string $key, ?bool $cluster = null): void
    {
    }

    /**
     * Creates a counted event. One that exists stays as it is.
     *
     * @param int|string $uid
     * @param string $cevent
     * @param int|string $limit From 1 to 5.
     * @param int|string $period
     * @return null
     */
    function InitCEvent($uid, $cevent, $limit, $period)
    {
    }

    /**
     * @param int|string $uid
     * @param string $cevent
     * @return null
     */
    function ResetCEvent($uid, $cevent)
    {
    }

    /**
     * Notes that the event has happened now.
     *
     * @param int|string $uid
     * @param string $cevent
     * @return 0|null 0 for an unknown event.
     */
    function ShiftCEvent($uid, $cevent)
    {
    }

    /**
     * @param int|string $uid
     * @param string $cevent
     * @return 0|1|null Null for a limit outside 1 to 5.
     */
    function CEventLimitReached($uid, $cevent)
    {
    }

    /**
     * Mails tally.admin_email at most twice a day. It exists only where php.ini sets that.
     *
     * @return null
     */
    function AdminMessageNotify()
    {
    }

    /** @return null */
    function lazyRecordHit()
    {
    }

    /** @return bool Whether a whole flush succeeded. */
    function saveHitsToDb()
    {
    }

    class SiteStatCounter
    {
        /** @return null */
        public static function lazyRecordHit()
        {
        }

        /** @return bool Whether a whole flush succeeded. */
        public static function saveHitsToDb()
        {
        }
    }

    /** Stands for Tally\Server in an application that has no class of this name. */
    class Server extends Tally\Server
    {
    }
}

namespace Tally {
    /** Its code is one of these constants, whose names and numbers never change. Its message may. */
    class Exception extends \RuntimeException
    {
        /** A setting is wrong, or does not allow the call. */
        public const SETTING = 1;
        /** The site has no store yet, and the call does not create one. */
        public const NO_STORE = 10;
        /** The store has no room left. */
        public const STORE_FULL = 11;
        /** A stopped process holds part of the store. */
        public const STORE_STUCK = 12;
        /** The store is damaged. */
        public const STORE_DAMAGED = 13;
        /** The store's file shrank, or could not be written, while in use. */
        public const STORE_DISTURBED = 14;
        /** Another process is doing the same job. Try again. */
        public const BUSY = 20;
        /** A file or a folder cannot be used. */
        public const FILE = 21;
        /** A mail, or a message to a webhook, could not be sent. */
        public const MAIL = 22;
        /** Something was left as it is, and nothing was lost. */
        public const NOTICE = 23;
        /** Something was not recorded, read or sent. */
        public const LOSS = 24;
        /** The database cannot be used. A commit that was under way may have landed. */
        public const DATABASE_AWAY = 30;
        /** Another transaction was in the way. Try again. */
        public const DATABASE_LOCKED = 31;
        /** The database took longer than the call may wait. */
        public const DATABASE_SLOW = 32;
        /** A value does not suit its column, or a unique key has it already. */
        public const DATABASE_VALUE = 33;
        /** A table is missing. */
        public const DATABASE_NO_TABLE = 34;
        /** Anything else that a person has to put right, such as a missing column or privilege. */
        public const DATABASE_SCHEMA = 35;
        /** A bug in Tally. */
        public const INTERNAL = 99;
    }

    class Server
    {
        /** @return bool Whether the load for each core, of the host or the container, is at most tally.busy_load. */
        public static function isNotBusy()
        {
        }
    }

    /** A limit with a name of its own, of any size. Making one touches nothing. */
    final class Limit
    {
        /**
         * @param int $period Seconds.
         * @param list<int> $ban Seconds: a key's first refusal bans it for the first, and the last repeats.
         * @param bool $shadow Allow everything, and count what would have been refused.
         */
        public function __construct(
            public readonly string $name,
            public readonly int $limit,
            public readonly int $period,
            public readonly array $ban = [],
            public readonly bool $shadow = false,
            public readonly ?bool $cluster = null
        ) {
        }

        public function attempt(string $key, int $cost = 1): Verdict
        {
        }

        /** The `allowed` and `retryAfter` of an attempt. It changes nothing. */
        public function peek(string $key, int $cost = 1): Verdict
        {
        }

        /**
         * Counts an attempt as made at the first moment at which it passes, and refuses the key until then.
         *
         * @internal For Tally\Symfony\Limiter.
         * @return ?int That moment, in Unix milliseconds. Null, with nothing counted, if it is over $maxWait seconds
         *     away or the store has no room.
         */
        public function reserve(string $key, int $cost = 1, ?float $maxWait = null): ?int
        {
        }

        /** Takes back the key's latest attempts. */
        public function refund(string $key, int $cost = 1): void
        {
        }

        /** Clears what the key has used, its ban and its record of bans. */
        public function reset(string $key): void
        {
        }
    }

    final class Verdict
    {
        public readonly bool $allowed;
        public readonly int $limit;
        /** What is left after this call. */
        public readonly int $remaining;
        /** Whole seconds, rounded up, until this attempt would pass. 0 if it did. */
        public readonly int $retryAfter;
        /** It was decided without the store or the cluster, or without room for the key. */
        public readonly bool $degraded;
        /** Whole seconds, rounded up, until $remaining next rises. 0 if it is at the limit. */
        public readonly int $resetAfter;

        private function __construct()
        {
        }

        /** For a test of code that is given a verdict. */
        public static function make(
            bool $allowed,
            int $limit,
            int $remaining,
            int $retryAfter = 0,
            int $resetAfter = 0,
            bool $degraded = false
        ): Verdict {
        }

        /**
         * RateLimit-Limit, RateLimit-Remaining and RateLimit-Reset; on a refusal also Retry-After.
         *
         * @return array<string, string>
         */
        public function headers(): array
        {
        }
    }
}
