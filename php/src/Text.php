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
    /** Keys may hold any bytes. Those that a terminal or a page would act on, or could not show, become `\xNN`. */
    public static function visible(string $bytes): string
    {
        $isText = preg_match('//u', $bytes) === 1;
        return (string) preg_replace_callback(
            $isText ? '/[\p{Cc}\x{202A}-\x{202E}\x{2066}-\x{2069}]/u' : '/[^ -~]/',
            static fn (array $match): string => '\x' . implode('\x', str_split(bin2hex($match[0]), 2)),
            $bytes,
        );
    }

    public static function html(string $bytes): string
    {
        return htmlspecialchars(self::visible($bytes));
    }

    public static function duration(int $seconds): string
    {
        return match (true) {
            $seconds < 120 => "$seconds s",
            $seconds < 7200 => intdiv($seconds, 60) . ' min',
            $seconds < 172800 => intdiv($seconds, 3600) . ' h',
            default => intdiv($seconds, 86400) . ' days',
        };
    }

    public static function size(int $bytes): string
    {
        return round($bytes / 1048576, 1) . ' MiB';
    }

    public static function time(int $time): string
    {
        return $time === 0 ? 'never' : date('Y-m-d H:i:s', $time);
    }
}
