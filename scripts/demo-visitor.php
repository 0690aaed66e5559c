<?php

/**
 * Visits the demo site, flushes, and prints the rows and the mails.
 */

declare(strict_types=1);

[, $address, $folder] = $argv;

for ($tries = 0; !@stream_socket_client("tcp://$address"); $tries++) {
    $tries < 500 ? usleep(10000) : throw new RuntimeException((string) file_get_contents("$folder/log"));
}
$paths = [...array_fill(0, 5, '/contact.php?message=Hello'), '/article.php?name=moss', '/', '/', '/'];
foreach ($paths as $path) {
    $page = file_get_contents("http://$address$path") ?: throw new RuntimeException("$path was not served");
    echo str_pad("GET $path", 34), strip_tags(strtr(explode("\n", $page)[1], [
        '<p>' => ' ',
        '<h2>' => ' ',
        '<li>' => ' '
    ])), "\n";
}
tally_flush();

$database = new PDO("sqlite:$folder/default/tally.sqlite");
foreach (['site_hits', 'ceventlog', 'tally_hits'] as $table) {
    $rows = $database->query("SELECT * FROM $table")->fetchAll(PDO::FETCH_ASSOC);
    echo "\n$table\n";
    foreach ([array_keys($rows[0]), ...$rows] as $row) {
        echo rtrim(vsprintf(str_repeat('  %-12s', count($row)), $row)), "\n";
    }
}
echo "\nFive messages were sent to the form. The mail that would go out:\n\n", file_get_contents("$folder/mail");
