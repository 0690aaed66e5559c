<?php

/**
 * Prints the share of each file's user agents that tally_is_bot() flags. A file has one on each line.
 *
 *   php -d extension=target/release/libtally.so benches/bots.php FILE...
 *
 * The rules are tuned on the agents whose CRC-32 is even, so only the figure for the others is a fair one.
 */

declare(strict_types=1);

foreach (array_slice($argv, 1) as $file) {
    $agents = file($file, FILE_IGNORE_NEW_LINES | FILE_SKIP_EMPTY_LINES);
    foreach (['tuned on' => 0, 'held out' => 1] as $half => $remainder) {
        $ofTheHalf = array_filter($agents, fn (string $agent): bool => crc32($agent) % 2 === $remainder);
        $flagged = count(array_filter($ofTheHalf, tally_is_bot(...)));
        $all = count($ofTheHalf);
        printf("%s, %s: %d of %d, %.1f%%\n", basename($file), $half, $flagged, $all, 100 * $flagged / max(1, $all));
    }
}
