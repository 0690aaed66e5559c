<?php

namespace Tests\Support\Limits;

/** What the model's calls prove. It judges only what is certain, whenever each call took effect within its time. */
final class History
{
    /** Tally reads the kernel's coarse clock, whose tick may be this long. */
    private const CLOCK_TICK = 0.01;
    /** Leases that killed workers wasted, and attempts that they never wrote down, take some of a window. */
    private const NEARLY_FULL = 0.8;

    /** @var array<string, list<Call>> */
    private array $callsByKey = [];

    /**
     * @param list<Rule> $rules
     * @param list<Call> $calls
     */
    public function __construct(private array $rules, public readonly array $calls)
    {
        foreach ($calls as $call) {
            $this->callsByKey[$call->key][] = $call;
        }
    }

    public function since(float $time): self
    {
        return new self($this->rules, self::only($this->calls, fn(Call $call) => $call->began > $time));
    }

    public function count(callable $isWanted): int
    {
        return count(self::only($this->calls, $isWanted));
    }

    private static function only(array $calls, callable $isWanted): array
    {
        return array_values(array_filter($calls, $isWanted));
    }

    /** When the last degraded verdict was given, or null if none was. */
    public function lastDegraded(): ?float
    {
        $degraded = self::only($this->calls, fn(Call $call) => $call->isDegraded);
        return $degraded === [] ? null : max(array_column($degraded, 'ended'));
    }

    /** @return list<string> Each key that had more than its limit in a window, and each admission inside a ban. */
    public function violations(): array
    {
        $violations = [];
        foreach ($this->callsByKey as $key => $calls) {
            $rule = $this->rules[$calls[0]->rule];
            $limit = ($rule->name ?? 'unnamed') . " ($rule->size in $rule->period s), key $key";
            [$used, $time] = self::fullestWindow($rule, $calls, lessRefunds: true);
            if ($used > $rule->size) {
                $violations[] = "$limit: $used in the window that ended at $time";
            }
            foreach (self::passedInsideABan($rule, $calls) as $call) {
                $violations[] = "$limit: host $call->host passed a banned $call->method at $call->began";
            }
        }
        return $violations;
    }

    /** @return list<string> The limits of which no key was ever nearly full. A ban comes sooner, so has no need to. */
    public function neverFilled(): array
    {
        $unfilled = array_filter($this->rules, fn(Rule $rule) => $rule->ban === []);
        foreach ($this->callsByKey as $calls) {
            $rule = $this->rules[$calls[0]->rule];
            [$used] = self::fullestWindow($rule, $calls, lessRefunds: false);
            if ($used >= self::NEARLY_FULL * $rule->size) {
                unset($unfilled[$calls[0]->rule]);
            }
        }
        return array_values(array_map(fn(Rule $rule) => $rule->name ?? 'unnamed', $unfilled));
    }

    /**
     * An admission counts in the windows that hold all of its time. A refund comes off all that hold any of its time.
     *
     * @return array{int, float} The most that a window had, and when that window ended.
     */
    private static function fullestWindow(Rule $rule, array $calls, bool $lessRefunds): array
    {
        $changes = [];
        foreach ($calls as $call) {
            $leaves = $call->began + $rule->period - self::CLOCK_TICK;
            if ($call->isAdmission() && $call->ended < $leaves) {
                $changes[] = [$call->ended, $call->cost];
                $changes[] = [$leaves, -$call->cost];
            } elseif ($lessRefunds && $call->method === 'refund') {
                $changes[] = [$call->began, -$call->cost];
                $changes[] = [$call->ended + $rule->period, $call->cost];
            }
        }
        sort($changes);
        $used = 0;
        $fullest = [0, 0.0];
        foreach ($changes as [$time, $change]) {
            $used += $change;
            $fullest = max($fullest, [$used, $time]);
        }
        return $fullest;
    }

    /** @return list<Call> Attempts and peeks that passed, though an earlier refusal had told of a ban until later. */
    private static function passedInsideABan(Rule $rule, array $calls): array
    {
        if ($rule->ban === []) {
            return [];
        }
        $events = [];
        foreach ($calls as $call) {
            if ($call->isRefusal()) {
                $events[] = [$call->ended + $rule->leaseSeconds() + self::CLOCK_TICK, $call];
            } elseif ($call->isExact() && $call->isAllowed) {
                $events[] = [$call->began, $call];
            }
        }
        usort($events, fn($one, $other) => $one[0] <=> $other[0]);
        $bannedUntil = 0;
        $passed = [];
        foreach (array_column($events, 1) as $call) {
            if (!$call->isAllowed) {
                // `retryAfter` is rounded up.
                $bannedUntil = max($bannedUntil, $call->began + $call->retryAfter - 1 - self::CLOCK_TICK);
            } elseif ($call->ended < $bannedUntil) {
                $passed[] = $call;
            }
        }
        return $passed;
    }

    /** How many refusals had a wait that only a ban explains. */
    public function refusalsByABan(): int
    {
        $isLong = fn(Call $call) => $call->retryAfter > $this->rules[$call->rule]->period + 1;
        return $this->count(fn(Call $call) => $call->isRefusal() && $isLong($call));
    }

    /** How many admissions began while one of the same key was under way on another host. */
    public function races(): int
    {
        $races = 0;
        foreach ($this->callsByKey as $calls) {
            $admissions = self::only($calls, fn(Call $call) => $call->isAdmission());
            usort($admissions, fn(Call $one, Call $other) => $one->began <=> $other->began);
            $busyUntil = [];
            foreach ($admissions as $call) {
                $ofOthers = array_diff_key($busyUntil, [$call->host => true]);
                $races += (int) ($call->began < max([0, ...$ofOthers]));
                $busyUntil[$call->host] = max($busyUntil[$call->host] ?? 0, $call->ended);
            }
        }
        return $races;
    }

    /** The seconds that the slowest call took, of those that ended. */
    public function longestWait(): float
    {
        $ended = self::only($this->calls, fn(Call $call) => !$call->wasCutShort);
        return max(array_map(fn(Call $call) => $call->ended - $call->began, $ended));
    }
}
