<?php

declare(strict_types=1);

namespace Tally\Symfony;

use Symfony\Component\RateLimiter\LimiterInterface;

/**
 * Makes a Limiter for each key. From Symfony 7.3 it is a RateLimiterFactoryInterface.
 */
final class LimiterFactory implements FactoryInterface
{
    private const MAX_NAME_BYTES = 100;

    private readonly string $name;
    private ?Fallback $fallback = null;

    /**
     * @param string $id The limit's name, as `tally limits` shows it.
     * @param int $period Seconds.
     */
    public function __construct(
        string $id,
        private readonly int $limit,
        private readonly int $period,
        private readonly ?bool $cluster = null,
    ) {
        $this->name = $id !== '' && strlen($id) <= self::MAX_NAME_BYTES ? $id : hash('sha256', $id);
    }

    /** @internal */
    public function setFallback(Fallback $fallback): void
    {
        $this->fallback = $fallback;
    }

    public function create(?string $key = null): LimiterInterface
    {
        return new Limiter((string) $key, $this->limit, $this->period, $this->cluster, $this->name, $this->fallback);
    }
}
