<?php

return [
    'default' => 'mysql',
    'connections' => [
        'mysql' => ['driver' => 'mysql', 'url' => env('DATABASE_URL'), 'charset' => 'utf8mb4'],
        'sqlite' => ['driver' => 'sqlite', 'database' => storage_path('database.sqlite')],
    ],
    'redis' => ['client' => 'phpredis', 'default' => ['host' => env('REDIS_SOCKET'), 'port' => env('REDIS_PORT', 0)]],
];
