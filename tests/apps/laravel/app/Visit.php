<?php

namespace App;

use Illuminate\Contracts\Http\Kernel;
use Illuminate\Http\Request;

/** Requests that a script makes of its own application, as Laravel's feature tests do. */
final class Visit
{
    public static function response(string $path, string $from = '127.0.0.1', ?string $user = null, array $server = [])
    {
        $server += ['REMOTE_ADDR' => $from, 'HTTP_ACCEPT' => 'application/json'];
        $server += $user === null ? [] : ['HTTP_X_USER' => $user];
        app('auth')->forgetGuards();
        return app(Kernel::class)->handle(Request::create($path, server: $server));
    }

    /** The statuses of so many requests in a row. */
    public static function statuses(int $count, string $path, mixed ...$more): array
    {
        return array_map(fn() => self::response($path, ...$more)->getStatusCode(), range(1, $count));
    }

    public static function status(string $path, mixed ...$more): int
    {
        return self::statuses(1, $path, ...$more)[0];
    }
}
