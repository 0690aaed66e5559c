<?php

declare(strict_types=1);

namespace Tally\Fake;

/**
 * Refuses the arguments that the extension refuses, in its words.
 *
 * @internal
 */
final class Check
{
    private const FIFTY_YEARS = 1_577_880_000;

    public static function that(bool $holds, string $mistake): void
    {
        if (!$holds) {
            throw new \ValueError($mistake);
        }
    }

    public static function rule(int $limit, int $period): void
    {
        self::that($limit >= 1, '$limit must be 1 or more');
        self::that($limit <= 10_000, '$limit must be at most 10000; for more, use Tally\Limit or tally_bucket()');
        self::period($period);
    }

    public static function period(int $period): void
    {
        self::that(self::isPeriod($period), '$period must be from 1 second to 50 years');
    }

    public static function isPeriod(mixed $seconds): bool
    {
        return is_int($seconds) && $seconds >= 1 && $seconds <= self::FIFTY_YEARS;
    }
}
