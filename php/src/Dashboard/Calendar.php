<?php

declare(strict_types=1);

namespace Tally\Dashboard;

use DateTimeImmutable;
use DateTimeZone;
use Tally\Report;

/**
 * Times and days as the extension counts them, which may be in another zone than PHP's, or frozen by a test.
 *
 * @internal
 */
final class Calendar
{
    private readonly DateTimeZone $zone;
    public readonly int $now;

    public function __construct()
    {
        $this->zone = new DateTimeZone(Report::of('zone')->text() ?: date_default_timezone_get());
        $this->now = Report::of('now')->int();
    }

    public function at(int $time): DateTimeImmutable
    {
        return (new DateTimeImmutable("@$time"))->setTimezone($this->zone);
    }

    /** At noon, which stays on its day when the clocks change. */
    public function daysAgo(int $days): DateTimeImmutable
    {
        return $this->at($this->now)->setTime(12, 0)->sub(new \DateInterval("P{$days}D"));
    }

    /** The first day of that many, the last of which is today. */
    public function firstOfLastDays(int $days): string
    {
        return $this->daysAgo($days - 1)->format('Y-m-d');
    }
}
