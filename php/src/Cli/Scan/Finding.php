<?php

declare(strict_types=1);

namespace Tally\Cli\Scan;

/**
 * One line of `tally scan`.
 */
final class Finding
{
    public function __construct(
        public readonly Outcome $outcome,
        public readonly string $name,
        public readonly string $place,
        public readonly string $note = '',
    ) {
    }

    /** @return array{outcome: string, name: string, place: string, note: string} */
    public function toArray(): array
    {
        return [
            'outcome' => $this->outcome->value,
            'name' => $this->name,
            'place' => $this->place,
            'note' => $this->note,
        ];
    }
}
