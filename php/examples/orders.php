<?php

/**
 * Mail on database errors, once an hour at most. This page's own database is missing, so it always has one.
 */

declare(strict_types=1);

namespace Example;

require __DIR__ . '/layout.php';

try {
    $database = new \PDO('sqlite:' . __DIR__ . '/missing/orders.sqlite');
    $database->exec('SELECT COUNT(*) FROM orders');
    page('Orders', '<p>All is well.');
} catch (\PDOException $error) {
    tally_notify('database-error', 1, 3600, 'ops@example.org', 'Database error', $error->getMessage());
    http_response_code(503);
    page('Orders', '<p>We cannot show your orders just now. Someone has been told.');
}
