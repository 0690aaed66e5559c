<?php

/**
 * Visits the demo site, flushes, and prints the rows and the mails.
 */

declare(strict_types=1);

$address = $argv[1];
$folder = $argv[2];

// The server has only just been started, and gets five seconds to listen.
$tries = 0;
while (!@stream_socket_client("tcp://$address")) {
    if ($tries === 500) {
        throw new RuntimeException((string) file_get_contents("$folder/log"));
    }
    $tries++;
    usleep(10_000);
}

$fiveMessages = array_fill(0, 5, '/contact.php?message=Hello');
foreach ([...$fiveMessages, '/article.php?name=moss', '/', '/', '/'] as $path) {
    $page = file_get_contents("http://$address$path");
    if (!$page) {
        throw new RuntimeException("$path was not served");
    }
    // An example page has its frame on the first line, and its own content on the second.
    $content = explode("\n", $page)[1];
    $spaced = str_replace(['<p>', '<h2>', '<li>'], ' ', $content);
    echo str_pad("GET $path", 34), strip_tags($spaced), "\n";
}
tally_flush();

$database = new PDO("sqlite:$folder/stores/default/tally.sqlite");
foreach (['site_hits', 'ceventlog', 'tally_hits'] as $table) {
    $rows = $database->query("SELECT * FROM $table")->fetchAll(PDO::FETCH_ASSOC);
    $headings = array_keys($rows[0]);
    echo "\n$table\n";
    foreach ([$headings, ...$rows] as $row) {
        $line = '';
        foreach ($row as $cell) {
            $line .= sprintf('  %-12s', $cell);
        }
        echo rtrim($line), "\n";
    }
}
echo "\nFive messages were sent to the form. The mail that would go out:\n\n", file_get_contents("$folder/mail");
