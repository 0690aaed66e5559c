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

    public static function of(string $operation, string|int|bool|null ...$arguments): self
    {
        return new self(tally_admin($operation, array_values($arguments)));
    }

    public function at(string $path): self
    {
        $step = static fn (self $outer, string $name): self
            => new self(is_array($outer->data) ? $outer->data[$name] ?? null : null);
        return $path === '' ? $this : array_reduce(explode('.', $path), $step, $this);
    }

    /** @param array<string, mixed> $fields */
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

    public function percent(string $path): string
    {
        $text = $this->text($path);
        return round(100 * (is_numeric($text) ? (float) $text : 0.0)) . '%';
    }

    public function flag(string $path = ''): bool
    {
        return $this->at($path)->data === true;
    }

    /** @return array<array-key, self> */
    public function items(string $path = ''): array
    {
        $value = $this->at($path);
        return is_array($value->data) ? array_map(static fn (mixed $item): self => new self($item), $value->data) : [];
    }

    /** @return list<string> */
    public function texts(string $path = ''): array
    {
        return array_values(array_map(static fn (self $item): string => $item->text(), $this->items($path)));
    }

    /**
     * @param list<string> $columns
     * @return list<list<string>>
     */
    public function rows(array $columns): array
    {
        return array_values(array_map(
            static fn (self $item): array => array_map($item->text(...), $columns),
            $this->items(),
        ));
    }
}
