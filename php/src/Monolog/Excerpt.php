<?php

declare(strict_types=1);

namespace Tally\Monolog;

use Monolog\LogRecord;

/**
 * Cuts a log record down to what a notification has room for, since a formatter copies its text several times.
 *
 * @internal
 */
final class Excerpt
{
    public const MAX_SUBJECT_BYTES = 250;
    public const MAX_BODY_BYTES = 60_000;
    /** Monolog's formatters show nothing past these two. */
    private const MAX_DEPTH = 9;
    private const MAX_ITEMS = 999;

    private int $bytesLeft = self::MAX_BODY_BYTES;

    /**
     * @param array<array-key, mixed>|LogRecord $record
     * @return array<array-key, mixed>|LogRecord
     */
    public static function of(array|LogRecord $record): array|LogRecord
    {
        $excerpt = new self();
        /** @var array<array-key, mixed> $context */
        $context = $record['context'];
        /** @var array<array-key, mixed> $extra */
        $extra = $record['extra'];
        $parts = [
            'message' => $excerpt->text((string) $record['message']),
            'context' => $excerpt->items($context, depth: 1),
            'extra' => $excerpt->items($extra, depth: 1),
        ];
        // @mago-expect analysis:non-existent-method,mixed-return-statement Only Monolog 3 has records that are objects.
        return is_array($record) ? $parts + $record : $record->with(...$parts);
    }

    public static function cut(string $text, int $maxBytes): string
    {
        if (strlen($text) <= $maxBytes) {
            return $text;
        }
        // The last character of UTF-8 may have lost its end.
        return (string) preg_replace('/[\xc0-\xff][\x80-\xbf]*$/D', '', substr($text, 0, $maxBytes)) . '… (cut)';
    }

    /** Once the body is full, a value may still be wanted for the subject. */
    private function text(string $text): string
    {
        $kept = self::cut($text, max($this->bytesLeft, self::MAX_SUBJECT_BYTES));
        $this->bytesLeft -= strlen($kept);
        return $kept;
    }

    /**
     * @param array<array-key, mixed> $items
     * @return array<array-key, mixed>
     */
    private function items(array $items, int $depth): array
    {
        $first = array_slice($items, 0, self::MAX_ITEMS, preserve_keys: true);
        $kept = array_map(fn (mixed $item): mixed => $this->value($item, $depth), $first);
        if (count($items) > self::MAX_ITEMS) {
            $kept['...'] = sprintf('%d more', count($items) - self::MAX_ITEMS);
        }
        return $kept;
    }

    private function value(mixed $value, int $depth): mixed
    {
        return match (true) {
            is_string($value) => $this->text($value),
            is_array($value) && $depth < self::MAX_DEPTH => $this->items($value, $depth + 1),
            $value instanceof \Throwable => $this->exception($value),
            $value instanceof \Stringable => $this->stringable($value),
            default => $value,
        };
    }

    /** An exception cannot be cut, so one that is too long becomes text. */
    private function exception(\Throwable $exception): \Throwable|string
    {
        $chain = Causes::chainOf($exception);
        $isTooLong = static fn (\Throwable $link): bool => strlen($link->getMessage()) > self::MAX_BODY_BYTES;
        if (array_filter($chain, $isTooLong) === []) {
            return $exception;
        }
        $describe = fn (\Throwable $link): string => sprintf(
            '%s at %s:%d: %s',
            get_debug_type($link),
            $link->getFile(),
            $link->getLine(),
            $this->text($link->getMessage()),
        );
        return implode("\n", array_map($describe, $chain));
    }

    private function stringable(\Stringable $object): \Stringable|string
    {
        try {
            $text = (string) $object;
        } catch (\Throwable) {
            return $object;
        }
        // A JsonSerializable is left as it is, since its JSON may omit part of its text on purpose.
        $isToCut = strlen($text) > self::MAX_BODY_BYTES && !$object instanceof \JsonSerializable;
        return $isToCut ? $this->text($text) : $object;
    }
}
