<?php

/**
 * Prints the package's copyright file: Tally's licence, and the notices of every crate that is linked into it.
 * It runs in the project's root.
 */

declare(strict_types=1);

namespace Packaging;

require __DIR__ . '/crates.php';

echo file_get_contents('LICENSE');
echo "\nThe extension holds Rust's standard library (MIT OR Apache-2.0) and the crates below.\n";

// Most crates carry the same long licence, which is printed once.
$firstPlaces = [];
foreach (linked_crates() as $title => $crate) {
    $notices = notices($crate);
    if ($notices === [] && $crate['license'] === null) {
        throw new \RuntimeException("$title states no licence, so it may not be shipped");
    }
    echo heading($title, $crate);
    if ($notices === []) {
        echo "\nIt comes with no notice. Its licence's text is above, or in /usr/share/common-licenses.\n";
    }
    foreach ($notices as $path => $text) {
        if (isset($firstPlaces[$text])) {
            echo "\n--- $path: the same as $firstPlaces[$text], above\n";
            continue;
        }
        $firstPlaces[$text] = "$path of $title";
        echo "\n--- $path\n\n$text\n";
    }
}
