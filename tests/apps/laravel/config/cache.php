<?php

return [
    'default' => env('CACHE_DRIVER', 'file'),
    'stores' => [
        'file' => ['driver' => 'file', 'path' => env('CACHE_PATH', storage_path('cache'))],
        'database' => ['driver' => 'database', 'table' => 'cache'],
        'sqlite' => ['driver' => 'database', 'table' => 'cache', 'connection' => 'sqlite'],
        'array' => ['driver' => 'array'],
        'redis' => ['driver' => 'redis'],
    ],
];
