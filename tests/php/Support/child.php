<?php

// Helpers for the closures that tests run in a PHP with the extension loaded.

/** The result, or the class and message of what was thrown. */
function attempt(callable $call)
{
    try {
        return $call();
    } catch (Throwable $thrown) {
        return get_class($thrown) . ': ' . $thrown->getMessage();
    }
}

/** The results of calling something a number of times. */
function times(int $count, callable $call): array
{
    return array_map($call, range(0, $count - 1));
}

/** The result, and how many seconds it took. */
function timed(callable $call): array
{
    $start = microtime(true);
    $result = $call();
    return [$result, microtime(true) - $start];
}
