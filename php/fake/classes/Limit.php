<?php

declare(strict_types=1);

namespace Tally;

use Tally\Fake\Check;
use Tally\Fake\NamedKey;
use Tally\Fake\Site;

/** The fake's. php/stubs/tally.php describes it. */
final class Limit
{
    /** @param list<int> $ban */
    public function __construct(
        public readonly string $name,
        public readonly int $limit,
        public readonly int $period,
        public readonly array $ban = [],
        public readonly bool $shadow = false,
        public readonly ?bool $cluster = null
    ) {
        Check::that($name !== '' && strlen($name) <= 100, '$name must be from 1 to 100 bytes long');
        Check::that($limit >= 0, '$limit must be 0 or more');
        Check::period($period);
        Check::that(
            count($ban) <= 16 && array_filter($ban, Check::isPeriod(...)) === $ban,
            '$ban must be a list of up to 16 whole numbers of seconds, each from 1 to 50 years',
        );
    }

    public function attempt(string $key, int $cost = 1): Verdict
    {
        return $this->decide($key, $cost, isPeek: $cost === 0);
    }

    public function peek(string $key, int $cost = 1): Verdict
    {
        return $this->decide($key, $cost, isPeek: true);
    }

    public function reserve(string $key, int $cost = 1, ?float $maxWait = null): ?int
    {
        Check::that($this->ban === [] && !$this->shadow, 'a limit with $ban or $shadow takes no reservations');
        Check::that($cost >= 1 && $cost <= $this->limit, '$cost must be from 1 to $limit');
        return $this->stateOf($key)->reserve($this, $cost, $maxWait ?? INF, Site::current()->clock->millis());
    }

    public function refund(string $key, int $cost = 1): void
    {
        Check::that($cost >= 0, '$cost must be 0 or more');
        $this->stateOf($key)->refund($cost, Site::current()->clock->millis());
    }

    public function reset(string $key): void
    {
        unset(Site::current()->namedKeys[$this->name][$this->period][$key]);
    }

    private function decide(string $key, int $cost, bool $isPeek): Verdict
    {
        Check::that($cost >= 0, '$cost must be 0 or more');
        $verdict = $this->stateOf($key)->decide($this, max(1, $cost), $isPeek, Site::current()->clock->millis());
        if (!$this->shadow) {
            return $verdict;
        }
        return Verdict::make(true, $verdict->limit, $verdict->remaining, resetAfter: $verdict->resetAfter);
    }

    private function stateOf(string $key): NamedKey
    {
        return Site::current()->namedKeys[$this->name][$this->period][$key] ??= new NamedKey();
    }
}
