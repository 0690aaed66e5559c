<?php

/**
 * Loads this library where Composer does not.
 */

declare(strict_types=1);

spl_autoload_register(static function (string $class): void {
    $prefix = 'Tally\\';
    if (!str_starts_with($class, $prefix)) {
        return;
    }
    $name = substr($class, strlen($prefix));
    $file = __DIR__ . '/' . strtr($name, '\\', '/') . '.php';
    if (is_file($file)) {
        require $file;
    }
});
