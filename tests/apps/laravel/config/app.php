<?php

$packages = ['Auth', 'Bus', 'Cache', 'Cookie', 'Database', 'Encryption', 'Filesystem', 'Queue', 'Redis', 'Session'];
$packages = [...$packages, 'Translation', 'View'];

return [
    'name' => 'The <shop>',
    'env' => env('APP_ENV', 'production'),
    'key' => env('APP_KEY', str_repeat('k', 32)),
    'cipher' => 'AES-256-CBC',
    'locale' => 'en',
    'fallback_locale' => 'en',
    'providers' => [
        ...array_map(fn($package) => "Illuminate\\$package\\{$package}ServiceProvider", $packages),
        Illuminate\Foundation\Providers\ConsoleSupportServiceProvider::class,
        Illuminate\Foundation\Providers\FoundationServiceProvider::class,
        App\Provider::class,
    ],
];
