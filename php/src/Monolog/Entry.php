<?php

declare(strict_types=1);

namespace Tally\Monolog;

use Monolog\LogRecord;

/**
 * What a notification says of a log record.
 *
 * @internal
 */
final class Entry
{
    public readonly string $level;
    /** The channel and the level. */
    public readonly string $heading;
    public readonly Causes $causes;
    private readonly string $message;
    /** @var array<string, string> The context's values that are text, each by its placeholder. */
    private readonly array $values;

    /** @param array<array-key, mixed>|LogRecord $record */
    public function __construct(array|LogRecord $record)
    {
        $this->level = (string) $record['level_name'];
        $this->heading = (string) $record['channel'] . ".$this->level";
        $this->message = (string) $record['message'];
        /** @var array<array-key, mixed> $context */
        $context = $record['context'];
        $this->causes = new Causes($context);
        $values = [];
        foreach (array_filter(array_map(self::textOf(...), $context), is_string(...)) as $name => $text) {
            $values['{' . $name . '}'] = $text;
        }
        $this->values = $values;
    }

    public function subject(): string
    {
        $cut = static fn (string $text): string => Excerpt::cut($text, Excerpt::MAX_SUBJECT_BYTES);
        return $cut("$this->heading: " . strtr($this->message, array_map($cut, $this->values)));
    }

    /** As Monolog's PsrLogMessageProcessor writes it into a message. Null if it is not text. */
    private static function textOf(mixed $value): ?string
    {
        try {
            return match (true) {
                $value instanceof \Throwable => null,
                is_string($value), is_int($value), is_float($value), $value instanceof \Stringable => (string) $value,
                $value instanceof \DateTimeInterface => $value->format('Y-m-d\TH:i:s.uP'),
                default => null,
            };
        } catch (\Throwable) {
            return null;
        }
    }

    /** The message with its placeholders. A processor of the logger's may have filled them in, so they are put back. */
    public function template(): string
    {
        $placeholders = array_flip(array_filter($this->values, static fn (string $value): bool => $value !== ''));
        $hasPlaceholders = strtr($this->message, array_fill_keys(array_keys($this->values), '')) !== $this->message;
        if ($hasPlaceholders || $placeholders === []) {
            return $this->message;
        }
        // A value counts only as whole words or numbers, or an id of 1 would be found in "Error 1045".
        $template = $this->message;
        $longestFirst = static fn (int|string $one, int|string $other): int => strlen("$other") - strlen("$one");
        uksort($placeholders, $longestFirst);
        foreach ($placeholders as $value => $placeholder) {
            $template = self::replaceWords("$value", $placeholder, $template);
        }
        return $template;
    }

    private static function replaceWords(string $words, string $replacement, string $text): string
    {
        $pieces = explode($words, $text);
        $replaced = array_shift($pieces);
        foreach ($pieces as $after) {
            $isInAWord = self::runTogether($replaced, $words) || self::runTogether($words, $after);
            $replaced .= ($isInAWord ? $words : $replacement) . $after;
        }
        return $replaced;
    }

    /** Whether the two join inside a word or a number. The 7 of "7ms" or of "user_7" counts as separate. */
    private static function runTogether(string $left, string $right): bool
    {
        return preg_match('/\d\d|[a-z]{2}/i', substr($left, -1) . substr($right, 0, 1)) === 1;
    }
}
