<?php

declare(strict_types=1);

namespace Tests\Bench;

/** A piece of PHP to be timed. It sees the variables of the loop's set-up, `$round`, and `$i`, which counts calls. */
final class Snippet
{
    /**
     * @param int $calls How often a round runs it: a multiple of ten.
     * @param string $beforeEachRound Code that is not timed.
     */
    public function __construct(
        public readonly int $calls,
        public readonly string $code,
        public readonly string $beforeEachRound = ''
    ) {
    }
}
