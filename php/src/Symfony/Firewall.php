<?php

declare(strict_types=1);

namespace Tally\Symfony;

/**
 * What a LoginLimiter needs to know of the firewall that names it.
 *
 * @internal
 */
final class Firewall
{
    /** Months and years are at their longest from here, so an interval has one length, and is never too short. */
    private const ORIGIN = '1971-07-01 UTC';

    /** Seconds. Like `$maxAttempts`, it is null unless the application has written one. */
    public readonly ?int $interval;

    /** @param string $suffix For the names of its limits, where an earlier firewall has the same ones. */
    public function __construct(
        public readonly string $name,
        public readonly string $suffix,
        public readonly ?int $maxAttempts,
        ?string $interval,
        public readonly Application $application,
    ) {
        $this->interval = $interval === null ? null : $this->secondsOf($interval);
    }

    private function secondsOf(string $interval): int
    {
        $origin = (int) strtotime(self::ORIGIN);
        $end = date_create(self::ORIGIN . " +$interval");
        if ($end === false || $end->getTimestamp() <= $origin) {
            throw new \InvalidArgumentException(
                "The login_throttling of the firewall \"$this->name\" needs an interval such as \"15 minutes\","
                . " and not \"$interval\".",
            );
        }
        return $end->getTimestamp() - $origin;
    }
}
