<?php

namespace Tests\Support\Limits;

/** One call of a worker. It took effect at some moment between `began` and `ended`, or never if it was cut short. */
final class Call
{
    /** A statement that a killed worker had sent may take so long to land. */
    private const SECONDS_TO_LAND = 2;

    public readonly int $rule;
    public readonly string $key;
    /** `attempt`, `peek` or `refund`. */
    public readonly string $method;
    public readonly int $cost;
    public readonly float $began;
    public readonly float $ended;
    public readonly bool $wasCutShort;
    public readonly bool $isAllowed;
    public readonly bool $isDegraded;
    public readonly int $retryAfter;

    /** @param string $line As a Worker writes it. */
    public function __construct(public readonly int $host, string $line)
    {
        $cells = sscanf($line, '%d %s %s %d %f %f %d %d %d');
        [$this->rule, $this->key, $this->method, $this->cost, $this->began, $ended] = $cells;
        $this->wasCutShort = $ended === null;
        $this->ended = $ended ?? $this->began + self::SECONDS_TO_LAND;
        $this->isAllowed = (bool) $cells[6];
        $this->isDegraded = (bool) $cells[7];
        $this->retryAfter = (int) $cells[8];
    }

    /** Whether it has a verdict that all hosts are bound by. */
    public function isExact(): bool
    {
        return $this->method !== 'refund' && !$this->wasCutShort && !$this->isDegraded;
    }

    public function isAdmission(): bool
    {
        return $this->method === 'attempt' && $this->isExact() && $this->isAllowed;
    }

    public function isRefusal(): bool
    {
        return $this->method === 'attempt' && $this->isExact() && !$this->isAllowed;
    }
}
