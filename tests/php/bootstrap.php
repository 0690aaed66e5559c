<?php

spl_autoload_register(function (string $class): void {
    if (str_starts_with($class, 'Tests\\')) {
        require __DIR__ . '/' . strtr(substr($class, strlen('Tests\\')), '\\', '/') . '.php';
    }
});
date_default_timezone_set('UTC');
umask(0022);
