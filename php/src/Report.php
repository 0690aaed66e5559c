<?php

declare(strict_types=1);

namespace Tally;

/**
 * Typed access to the extension's nested arrays. A path such as `store.fill` names a value; a missing one is empty.
 *
 * @internal
 */
final class Report
{
    public function __construct(public readonly mixed $data)
    {
    }

    /** The answer to one of tally_admin()'s operations. */
    public static function of(string $operation, string|int|bool|null ...$arguments): self
    {
        return new self(tally_admin($operation, array_values($arguments)));
    }

    /** The part that a path names. The empty path names the whole. */
    public function at(string $path): self
    {
        if ($path === '') {
            return $this;
        }
        $part = $this;
        foreach (explode('.', $path) as $name) {
            $part = $part->field($name);
        }
        return $part;
    }

    /**
     * A copy with more fields. One that is there already keeps its value.
     *
     * @param array<string, mixed> $fields
     */
    public function with(array $fields): self
    {
        return new self(is_array($this->data) ? $this->data + $fields : $fields);
    }

    public function has(string $path): bool
    {
        return $this->at($path)->data !== null;
    }

    public function text(string $path = ''): string
    {
        $value = $this->at($path);
        return is_scalar($value->data) ? (string) $value->data : '';
    }

    public function int(string $path = ''): int
    {
        return (int) $this->text($path);
    }

    /** A ratio such as 0.25, as `25%`. */
    public function percent(string $path): string
    {
        $text = $this->text($path);
        $ratio = is_numeric($text) ? (float) $text : 0.0;
        return round(100 * $ratio) . '%';
    }

    public function flag(string $path = ''): bool
    {
        return $this->at($path)->data === true;
    }

    /** @return array<array-key, self> The elements of an array, under their own keys. */
    public function items(string $path = ''): array
    {
        $value = $this->at($path);
        if (!is_array($value->data)) {
            return [];
        }
        return array_map(static fn (mixed $item): self => new self($item), $value->data);
    }

    /** @return list<string> */
    public function texts(string $path = ''): array
    {
        $texts = [];
        foreach ($this->items($path) as $item) {
            $texts[] = $item->text();
        }
        return $texts;
    }

    /**
     * A table of a list's items, with the text of one of their fields in each column.
     *
     * @param list<string> $columns
     * @return list<list<string>>
     */
    public function rows(array $columns): array
    {
        $rows = [];
        foreach ($this->items() as $item) {
            $rows[] = array_map($item->text(...), $columns);
        }
        return $rows;
    }

    private function field(string $name): self
    {
        if (!is_array($this->data)) {
            return new self(null);
        }
        return new self($this->data[$name] ?? null);
    }
}
