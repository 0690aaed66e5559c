<?php

declare(strict_types=1);

namespace Tally\Dashboard;

use DateTimeImmutable;
use DateTimeZone;
use Tally\Report;
use Tally\Text;

/**
 * Times and days as the site counts them, which may be in another zone than PHP's, or frozen by a test.
 *
 * @internal
 */
final class Calendar
{
    public readonly DateTimeZone $zone;
    public readonly int $now;

    public function __construct()
    {
        $this->zone = self::siteZone();
        $this->now = Report::of('now')->int();
    }

    /** Days are midnights in UTC, where each is as long as the next. */
    public static function day(string $date): DateTimeImmutable
    {
        return new DateTimeImmutable($date, new DateTimeZone('UTC'));
    }

    public function at(int $time): DateTimeImmutable
    {
        return (new DateTimeImmutable("@$time"))->setTimezone($this->zone);
    }

    public function today(): DateTimeImmutable
    {
        return self::day($this->at($this->now)->format('Y-m-d'));
    }

    public function time(int $time): string
    {
        return Text::time($time, $this->zone);
    }

    private static function siteZone(): DateTimeZone
    {
        $name = Report::of('zone')->text();
        // The site's PHP, or the system, may know a zone that this PHP does not.
        $zone = $name === '' ? false : @timezone_open($name);
        return $zone ?: new DateTimeZone(date_default_timezone_get());
    }
}
