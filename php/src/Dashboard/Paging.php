<?php

declare(strict_types=1);

namespace Tally\Dashboard;

/**
 * The part of a long list that a view shows. A download has the list from its start.
 *
 * @internal
 */
final class Paging
{
    /** The extension ranks no more keys than this. */
    public const MAX_LIST = 10_000;
    private const ROWS_A_PAGE = 25;

    private function __construct(public readonly int $skip, public readonly int $count)
    {
    }

    public static function at(Address $address): self
    {
        if ($address->text('csv') !== '') {
            return self::first(self::MAX_LIST);
        }
        return new self($address->skip(), self::ROWS_A_PAGE);
    }

    public static function first(int $count): self
    {
        return new self(0, $count);
    }

    public function end(): int
    {
        return $this->skip + $this->count;
    }

    /** @return list<string> HTML. */
    public function links(Address $address, bool $hasMore): array
    {
        $links = [];
        if ($this->skip > 0) {
            $earlier = max(0, $this->skip - $this->count);
            $links[] = Html::link($address->with(['skip' => $earlier === 0 ? '' : (string) $earlier]), 'Previous');
        }
        if ($hasMore) {
            $links[] = Html::link($address->with(['skip' => (string) $this->end()]), 'Next');
        }
        return $links;
    }
}
