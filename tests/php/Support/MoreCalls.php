<?php

namespace Tests\Support;

/** The part of a Workload for visitors, named limits, bans, digests and cached reads. It runs in the site. */
final class MoreCalls
{
    public const VIEWED_KEY = 'viewed';
    /** In one round. */
    public const VIEWS = 30;
    public const DIGEST_SUBJECT = 'Digest';

    private const LONG = 999999;
    private const SECONDS_BETWEEN_BANS = 10;

    /** @param \Closure $do Is given the name of a thing and the call that counts it, and returns what the call did. */
    public static function make(\Closure $do, int $now): void
    {
        if ($now % 5 === 0) {
            $view = fn() => tally_view(self::VIEWED_KEY, self::newVisitor($now));
            $do('site', fn() => $do(self::VIEWED_KEY, fn() => $do('visitor', $view)));
            $do('named', fn() => self::named()->attempt('key')->allowed);
        }
        if ($now % self::SECONDS_BETWEEN_BANS === 0) {
            self::banning()->attempt("$now");
            $do('ban', fn() => !self::banning()->attempt("$now")->allowed);
            $do('digest', self::notifyWithADigest(...));
        }
        if ($now % 25 === 0) {
            self::cachedCounts();
        }
    }

    /** Goes to every such record, and adds to no count of hits that a round has made. */
    public static function makeUncounted(int $now): void
    {
        tally_visitors(self::VIEWED_KEY);
        tally_referrers();
        self::cachedCounts();
        self::named()->attempt('key');
        self::named()->refund('key');
        foreach (range(Workload::START, $now, self::SECONDS_BETWEEN_BANS) as $time) {
            self::banning()->attempt("$time");
        }
        self::notifyWithADigest();
        attempt(fn() => tally_admin('outbox'));
    }

    /** By the things that they count. They are not flushed first, so each is a cached count plus its deltas. */
    public static function cachedCounts(): array
    {
        return [
            'site' => tally_hits(),
            'k0' => tally_hits('k0'),
            'visitor' => tally_visitors(self::VIEWED_KEY),
            self::VIEWED_KEY => tally_top(1, prefix: self::VIEWED_KEY)[0]['hits'] ?? 0
        ];
    }

    /** Of the calls that were made from one time to another. */
    public static function totals(int $from, int $to): array
    {
        $isBanned = fn(int $time) => !self::banning()->peek("$time")->allowed;
        return [
            'visitor' => tally_visitors(self::VIEWED_KEY),
            'named' => Workload::LIMIT - self::named()->peek('key', 0)->remaining,
            'ban' => count(array_filter(range($from, $to, self::SECONDS_BETWEEN_BANS), $isBanned))
        ];
    }

    /** One more call, once the limit allows it. Its mail says how many were held back. */
    public static function endTheDigest(int $now): void
    {
        tally_freeze_time($now + self::LONG);
        self::notifyWithADigest();
    }

    private static function newVisitor(int $now): array
    {
        return [
            'REMOTE_ADDR' => long2ip($now),
            'HTTP_USER_AGENT' => Browser::PERSON,
            'HTTP_HOST' => 'example.org',
            'HTTP_REFERER' => 'https://friend' . $now % 3 . '.example/'
        ];
    }

    private static function named(): \Tally\Limit
    {
        return new \Tally\Limit('named', Workload::LIMIT, self::LONG);
    }

    private static function banning(): \Tally\Limit
    {
        return new \Tally\Limit('banning', 1, 60, ban: [self::LONG]);
    }

    /** The call counts whether it is sent or held. */
    private static function notifyWithADigest(): bool
    {
        $body = str_repeat('d', 5000);
        tally_notify('digest', 1, self::LONG, 'a@example.org', self::DIGEST_SUBJECT, $body, digest: true);
        return !tally_degraded();
    }
}
