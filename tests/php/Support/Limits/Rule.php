<?php

namespace Tests\Support\Limits;

/** One of the model's limits, with the ways in which workers use it. Each kind draws its numbers from the seed. */
final class Rule
{
    /**
     * @param ?string $name Null is a limit of `tally_limit`.
     * @param array{int, int} $costs The least and the most.
     * @param list<int> $ban Each is over the period, so that a refusal's `retryAfter` tells when the ban ends.
     * @param int $burst The most calls that a worker makes in a row.
     */
    private function __construct(
        public readonly ?string $name,
        public readonly int $size,
        public readonly int $period,
        public readonly array $costs,
        public readonly array $ban = [],
        public readonly bool $hasRefunds = false,
        public readonly int $keys = 1,
        public readonly int $burst = 1
    ) {
    }

    /** @return list<self> */
    public static function oneOfEachKind(int $longestPeriod): array
    {
        $period = fn() => mt_rand(1, $longestPeriod);
        $long = $longestPeriod + 1;
        return [
            new self(null, mt_rand(3, 40), $period(), [1, 3], keys: 2),
            new self('long log', mt_rand(130, 170), $long, [1, 1], burst: 14),
            new self('refunded', mt_rand(20, 60), $period(), [1, 5], hasRefunds: true),
            new self('banning', mt_rand(5, 20), 1, [1, 5], ban: [mt_rand(3, 4), 5], keys: 12),
            new self('leased', mt_rand(10_001, 14_000), $long, [25, 90], burst: 16),
            new self('everything', mt_rand(10_001, 14_000), $long, [40, 400], [$long + 3], true, keys: 2, burst: 8)
        ];
    }

    /** @return list<self> Limits that fill within a second, on enough keys to be on every node of a Cluster. */
    public static function quickToFill(): array
    {
        return [
            new self(null, mt_rand(3, 9), 1, [1, 1], keys: 6),
            new self('named', mt_rand(10, 20), 1, [1, 2], keys: 6)
        ];
    }

    /** How late a ban may reach a host that holds a lease. */
    public function leaseSeconds(): float
    {
        return $this->size > 10_000 ? min(1, $this->period / 120) : 0;
    }
}
