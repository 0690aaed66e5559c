<?php

declare(strict_types=1);

namespace Tally\Monolog;

use Tally\Limit;

/**
 * Chooses the key under which an entry is limited.
 *
 * Each error has a key of its own. A flood of errors must not become a flood of messages, so past a number of keys
 * errors are grouped more coarsely. The numbers hold for each level and list of recipients, in a period, on one host.
 *
 * @internal
 */
final class Grouping
{
    private const MAX_ERRORS = 20;
    private const MAX_PATTERNS = 50;
    private const MAX_CHANNELS = 10;
    private const QUOTED = '/"[^"]*+"|\B\'[^\']*+\'/';
    private const SIGNS_OF_AN_ID = '0123456789@';

    private readonly string $audience;

    public function __construct(string $to, private readonly int $period)
    {
        $this->audience = hash('xxh64', $to);
    }

    public function keyFor(Entry $entry): string
    {
        $template = $entry->template();
        $origins = $entry->causes->origins;
        $texts = $entry->causes->texts;

        $error = $this->key("$entry->heading: $template", [...$origins, ...array_map(self::withoutIds(...), $texts)]);
        if ($this->isAmongTheFirst(self::MAX_ERRORS, "$entry->level errors", $error)) {
            return $error;
        }
        $patterns = array_map(self::patternOf(...), $texts);
        $pattern = $this->key("$entry->heading, like: " . self::patternOf($template), [...$origins, ...$patterns]);
        if ($this->isAmongTheFirst(self::MAX_PATTERNS, "$entry->level patterns", $pattern)) {
            return $pattern;
        }
        $channel = $this->key("$entry->heading, others");
        if ($this->isAmongTheFirst(self::MAX_CHANNELS, "$entry->level channels", $channel)) {
            return $channel;
        }
        return $this->key("$entry->level, others");
    }

    /**
     * The key starts with a readable name, and ends with a hash that tells errors apart.
     *
     * @param list<string> $details
     */
    private function key(string $name, array $details = []): string
    {
        $hash = hash('xxh64', serialize([$this->audience, $name, $details]));
        return 'log ' . Excerpt::cut($name, Excerpt::MAX_SUBJECT_BYTES) . " #$hash";
    }

    private function isAmongTheFirst(int $count, string $group, string $key): bool
    {
        $known = new Limit('monolog, known', 1, $this->period, cluster: false);
        $kinds = new Limit('monolog, kinds', $count, $this->period, cluster: false);
        $kind = md5($key);
        if (!$known->peek($kind)->allowed) {
            return true;
        }
        if (!$kinds->attempt($this->key($group))->allowed) {
            return false;
        }
        $known->attempt($kind);
        return true;
    }

    /** Only the wording, without ids, paths and what is quoted. */
    private static function patternOf(string $text): string
    {
        $unquoted = (string) preg_replace(self::QUOTED, '*', $text);
        return self::withoutWordsThatHave(self::SIGNS_OF_AN_ID . '/', $unquoted);
    }

    private static function withoutIds(string $text): string
    {
        return self::withoutWordsThatHave(self::SIGNS_OF_AN_ID, $text);
    }

    private static function withoutWordsThatHave(string $characters, string $text): string
    {
        $mask = static fn (string $word): string => strpbrk($word, $characters) === false ? $word : '*';
        return implode(' ', array_map($mask, explode(' ', $text)));
    }
}
