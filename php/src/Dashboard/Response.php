<?php

declare(strict_types=1);

namespace Tally\Dashboard;

/**
 * The dashboard's answer to one request.
 */
final class Response
{
    private const ALWAYS = ['Cache-Control' => 'no-store', 'X-Content-Type-Options' => 'nosniff'];

    /** @param array<string, string> $headers */
    private function __construct(
        public readonly int $status,
        public readonly array $headers,
        public readonly string $body,
    ) {
    }

    /** @internal */
    public static function html(int $status, string $body): self
    {
        return new self($status, ['Content-Type' => 'text/html; charset=utf-8'] + self::ALWAYS, $body);
    }

    /** @internal */
    public static function csv(string $file, string $body): self
    {
        $headers = [
            'Content-Type' => 'text/csv; charset=utf-8',
            'Content-Disposition' => "attachment; filename=\"$file\"",
        ];
        return new self(200, $headers + self::ALWAYS, $body);
    }
}
