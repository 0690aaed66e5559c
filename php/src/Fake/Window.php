<?php

declare(strict_types=1);

namespace Tally\Fake;

/**
 * A fixed window. Times are in milliseconds.
 *
 * @internal
 */
final class Window
{
    private int $count = 0;
    private int $endsAt = 0;

    /** @return array{count: int, seconds: int, refused: bool, unsure: bool} */
    public function hit(int $by, int $period, ?int $limit, int $now): array
    {
        if ($this->count === 0 || $now >= $this->endsAt) {
            $this->count = 0;
            $this->endsAt = $now + max(0, $period) * 1000;
        }
        $isRefused = $limit !== null && $this->count >= $limit;
        $this->count += $isRefused ? 0 : $by;
        $seconds = $this->count === 0 ? 0 : Clock::secondsRoundedUp($this->endsAt - $now);
        return ['count' => $this->count, 'seconds' => $seconds, 'refused' => $isRefused, 'unsure' => false];
    }
}
