<?php

namespace App;

use Illuminate\Cache\RateLimiting\Limit;
use Illuminate\Support\Facades\Auth;
use Illuminate\Support\Facades\Gate;
use Illuminate\Support\Facades\RateLimiter;
use Illuminate\Support\Facades\Route;

final class Provider extends \Illuminate\Support\ServiceProvider
{
    public function boot(): void
    {
        Auth::viaRequest('header', function ($request) {
            $name = $request->header('X-User');
            return $name === null ? null : new User(['id' => $name, 'quota' => 2]);
        });
        if (request()->hasHeader('X-Gate')) {
            Gate::define('viewTally', fn($user) => $user->id === 'owner');
        }
        $this->defineLimiters();
        $this->defineRoutes();
    }

    private function defineLimiters(): void
    {
        $slowDown = fn($request, $headers) => response('Slow down', 420, $headers);
        RateLimiter::for('api', fn($request) => Limit::perMinute(2)->by($request->ip()));
        RateLimiter::for('two', fn() => [Limit::perDay(50_000)->by('day'), Limit::perMinute(1)->by('minute')]);
        RateLimiter::for('own', fn() => Limit::perHour(1)->response($slowDown));
        RateLimiter::for('roomy', fn($request) => Limit::perMinute(1_000_000)->by($request->ip()));
        RateLimiter::for('hourly', fn($request) => Limit::perHour(1000)->by($request->user()?->id));
        RateLimiter::for('ten', fn($request) => Limit::perMinute(10)->by($request->user()?->id ?? $request->ip()));
        RateLimiter::for('login', fn($request) => Limit::perMinute(5)->by("$request->email|{$request->ip()}"));
        RateLimiter::for('token', fn($request) => Limit::perMinute(1)->by($request->bearerToken()));
        RateLimiter::for('none', fn() => Limit::none());
        RateLimiter::for('closed', fn() => Limit::perMinute(0));
    }

    private function defineRoutes(): void
    {
        Route::get('/plain', fn() => 'ok');
        // A benchmark's pages are all this one, since a route further down the list takes longer to find.
        Route::get('/timed', fn() => 'ok')->middleware(['bindings', ...$_GET['through'] ?? []]);
        $throttles = ['five' => '5,1', 'many' => '1000000,1', 'half' => '1,0.5,a', 'bare' => '2'];
        $throttles += ['users' => '1|quota,1'];
        $throttles += ['api', 'two', 'own', 'none', 'closed', 'roomy', 'ten', 'login', 'token'];
        foreach ($throttles as $path => $parameters) {
            Route::get('/' . (is_int($path) ? $parameters : $path), fn() => 'ok')->middleware("throttle:$parameters");
        }
        // Laravel runs the throttle first, by its priority, so a refused request binds nothing.
        Route::bind('thing', fn() => abort(404));
        Route::get('/things/{thing}', fn() => 'ok')->middleware(['bindings', 'throttle:1,1,things']);

        Route::middleware('tally.views')->group(function () {
            Route::match(['GET', 'POST'], '/page', fn() => '<p>A page');
            Route::get('/join/{team}/{inviteToken}', fn() => '<p>A page');
            Route::get('/gone', fn() => abort(404));
            Route::get('/data', fn() => ['a' => 1]);
        });
        Route::get('/client', fn() => tally_client());
        Route::get('/seen', fn() => 'ok')->middleware('tally.seen');
        Route::get('/keyed', fn() => '<p>A page')->middleware('tally.views:post:7');
    }
}
