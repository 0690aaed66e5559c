<?php

// An application as Laravel's skeleton has it, cut down. Nothing in it names Tally's provider or its throttle.

require 'Illuminate/autoload.php';
require __DIR__ . '/../vendor/autoload.php';
require __DIR__ . '/../app/Kernel.php';
require __DIR__ . '/../app/Provider.php';
require __DIR__ . '/../app/Job.php';
require __DIR__ . '/../app/Visit.php';
require __DIR__ . '/../app/User.php';
require __DIR__ . '/../app/FindsTheKey.php';

$app = new Illuminate\Foundation\Application(dirname(__DIR__));
$app->singleton(Illuminate\Contracts\Http\Kernel::class, App\Kernel::class);
$app->singleton(Illuminate\Contracts\Console\Kernel::class, Illuminate\Foundation\Console\Kernel::class);
$app->singleton(Illuminate\Contracts\Debug\ExceptionHandler::class, Illuminate\Foundation\Exceptions\Handler::class);
return $app;
