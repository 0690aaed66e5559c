<?php

/**
 * Runs the benchmarks, and prints each as a Markdown table. Every target is a ratio within one run.
 */

declare(strict_types=1);

namespace Tests\Bench;

require __DIR__ . '/../tests/php/bootstrap.php';
array_map(fn(string $file) => require $file, glob(__DIR__ . '/[A-Z]*.php'));

$parts = [
    'calls' => Calls::calls(...),
    'keys' => Calls::millionKeys(...),
    'cluster' => Calls::cluster(...),
    'flush' => Flushes::throughput(...),
    'latency' => Flushes::latency(...),
    'sessions' => Sweeps::sessions(...),
    'expiry' => Sweeps::expiry(...),
    'page' => Requests::run(...)
];
foreach (array_slice($argv, 1) ?: array_keys($parts) as $name) {
    $part =
        $parts[$name] ?? exit("There is no benchmark $name; there are: " . implode(', ', array_keys($parts)) . "\n");
    echo
        "\n### ",
        ucfirst($name),
        "\n\n| Measure | Tally | Beside | Result | Target |\n| --- | ---: | --- | ---: | --- |\n"
    ;
    $part();
    \Tests\Support\Process::stopAll(sharedToo: false);
}
