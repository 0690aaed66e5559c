<?php

/**
 * Loads this library where Composer does not.
 */

declare(strict_types=1);

spl_autoload_register(static function (string $class): void {
    $file = __DIR__ . '/' . strtr(substr($class, strlen('Tally\\')), '\\', '/') . '.php';
    if (str_starts_with($class, 'Tally\\') && is_file($file)) {
        require $file;
    }
});
