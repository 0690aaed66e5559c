<?php

declare(strict_types=1);

namespace Tally;

/**
 * Values as people read them.
 *
 * @internal
 */
final class Text
{
    public const MINUTE = 60;
    public const HOUR = 3600;
    public const DAY = 86400;

    private const MEBIBYTE = 1024 * 1024;
    /** Control characters, and those that change the direction of the text after them. */
    private const UNSAFE_CHARACTER = '/[\p{Cc}\x{202A}-\x{202E}\x{2066}-\x{2069}]/u';
    private const NOT_PRINTABLE_ASCII = '/[^ -~]/';

    public static function isUtf8(string $bytes): bool
    {
        // With the u flag, even the empty pattern fails on anything else. This needs no mbstring.
        return preg_match('//u', $bytes) === 1;
    }

    /** Keys may hold any bytes. Those that a terminal or a page would act on, or could not show, become `\xNN`. */
    public static function visible(string $bytes): string
    {
        $unsafe = self::isUtf8($bytes) ? self::UNSAFE_CHARACTER : self::NOT_PRINTABLE_ASCII;
        $escape = static fn (array $match): string => self::escaped((string) $match[0]);
        return (string) preg_replace_callback($unsafe, $escape, $bytes);
    }

    public static function html(string $bytes): string
    {
        return htmlspecialchars(self::visible($bytes));
    }

    /** number_format() would go by way of a float, and lose the last digits of a large count. */
    public static function number(int $number): string
    {
        return (string) preg_replace('/(?<=\d)(?=(\d{3})+$)/', ',', (string) $number);
    }

    /** Rounded down, in the largest unit of which there are at least two. */
    public static function duration(int $seconds): string
    {
        return match (true) {
            $seconds < 2 * self::MINUTE => "$seconds s",
            $seconds < 2 * self::HOUR => intdiv($seconds, self::MINUTE) . ' min',
            $seconds < 2 * self::DAY => intdiv($seconds, self::HOUR) . ' h',
            default => intdiv($seconds, self::DAY) . ' days',
        };
    }

    public static function size(int $bytes): string
    {
        return round($bytes / self::MEBIBYTE, 1) . ' MiB';
    }

    public static function time(int $time, ?\DateTimeZone $zone = null): string
    {
        $moment = (new \DateTimeImmutable('now', $zone))->setTimestamp($time);
        return $time === 0 ? 'never' : $moment->format('Y-m-d H:i:s');
    }

    private static function escaped(string $bytes): string
    {
        $escaped = '';
        foreach (str_split($bytes) as $byte) {
            $escaped .= '\x' . bin2hex($byte);
        }
        return $escaped;
    }
}
