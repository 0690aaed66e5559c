<?php

declare(strict_types=1);

namespace Tally\Monolog;

/**
 * The parts of a log record's context that identify the error, as opposed to the user or the data that it affected.
 *
 * @internal
 */
final class Causes
{
    /** The names under which a context usually has an error's own text. */
    private const TEXTS = ['error', 'exception', 'message', 'reason'];
    private const MAX_CHAIN = 10;

    /** @var list<string> Classes, codes and lines of source. */
    public array $origins = [];
    /** @var list<string> They may have ids written into them. */
    public array $texts = [];

    /** @param array<array-key, mixed> $context */
    public function __construct(array $context)
    {
        foreach (array_filter($context, static fn (mixed $value): bool => $value instanceof \Throwable) as $thrown) {
            foreach (self::chainOf($thrown) as $link) {
                $this->origins[] = $link::class . " {$link->getCode()} {$link->getFile()}:{$link->getLine()}";
                $this->texts[] = $link->getMessage();
            }
        }
        foreach (self::TEXTS as $name) {
            if (is_string($context[$name] ?? null)) {
                $this->texts[] = $context[$name];
            }
        }
        // Monolog's ErrorHandler gives these for an error of PHP's.
        $place = array_filter(array_intersect_key($context, array_flip(['code', 'file', 'line'])), is_scalar(...));
        if (count($place) === 3) {
            $this->origins[] = implode(' ', array_map(strval(...), $place));
        }
    }

    /** @return list<\Throwable> It, and those that came before it. */
    public static function chainOf(\Throwable $exception): array
    {
        $chain = [];
        for ($link = $exception; $link !== null && count($chain) < self::MAX_CHAIN; $link = $link->getPrevious()) {
            $chain[] = $link;
        }
        return $chain;
    }
}
