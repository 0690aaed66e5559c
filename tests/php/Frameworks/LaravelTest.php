<?php

namespace Tests\Frameworks;

use Tests\Support\Browser;
use Tests\Support\Laravel;
use Tests\Support\Machine;
use Tests\Support\TestCase;
use Tests\Support\WebServer;

final class LaravelTest extends TestCase
{
    private const JSON = ['Accept: application/json'];

    private Laravel $app;

    protected function setUp(): void
    {
        parent::setUp();
        $this->app = new Laravel($this->site('mysql'));
    }

    protected function assertPostConditions(): void
    {
        $this->assertSame('', $this->app->site->log());
    }

    private static function admitted(array $responses): int
    {
        return array_count_values(array_column($responses, 'status'))[200];
    }

    public function testOf32RacingRequestsExactlyFivePass(): void
    {
        $this->app->useCache('database')->setThrottle('always');
        $web = $this->app->serve(workers: 32);
        $web->race('/plain');
        $race = fn(int $number) => self::admitted($web->race('/five', self::JSON, from: "127.0.1.$number"));
        $rounds = Machine::scale(2, 10);
        $this->assertSame(array_fill(0, $rounds, 5), array_map($race, range(1, $rounds)));

        $this->app->useOwnThrottle();
        $own = array_map($race, range(1, $rounds));
        $this->assertGreaterThanOrEqual(5, min($own), "Laravel's own throttle starts afresh");
        Machine::report("Laravel's own throttle, on its database cache, let through " . implode(', ', $own));
    }

    /** Retry-After may differ by the second that passes, and so is rounded. */
    private static function answers(WebServer $web): array
    {
        $answers = [];
        $paths = ['/half', '/bare', '/api', '/two', '/own', '/none', '/things/1'];
        $requests = [...array_map(fn($path) => [$path, []], $paths), ['/users', ['X-User: ann']]];
        foreach ($requests as [$path, $headers]) {
            for ($n = 0; $n < 3; $n++) {
                $response = $web->get($path, [...self::JSON, ...$headers]);
                $answers[$path][] = [
                    $response['status'],
                    $response['body'],
                    $response['x-ratelimit-limit'] ?? null,
                    $response['x-ratelimit-remaining'] ?? null,
                    round(($response['retry-after'] ?? 0) / 10),
                    round((($response['x-ratelimit-reset'] ?? time()) - time()) / 10),
                ];
            }
        }
        return $answers;
    }

    public function testRoutesAndLimitersAnswerAsLaravelsOwnDo(): void
    {
        $web = $this->app->serve();
        $ours = self::answers($web);
        $this->assertSame(429, $web->get('/closed', self::JSON)['status']);
        $statistics = array_column($this->app->site->command('limits', 'stats', '--json')->json(), 'refused', 'name');
        $this->assertSame([1, 1], [$statistics['throttle:api'], $statistics['throttle:closed']]);
        $this->assertSame([404, 429, 429], array_column($ours['/things/1'], 0));

        $this->app->useOwnThrottle();
        $this->assertSame(self::answers($web), $ours);
    }

    public function testPagesAreCountedAndTheDashboardIsBehindItsGate(): void
    {
        $web = $this->app->serve();
        $person = ['User-Agent: ' . Browser::PERSON, ...self::JSON];
        array_map(fn($path) => $web->get($path, $person), ['/page?a=1', '/page', '/keyed', '/gone', '/data', '/plain']);
        $web->get('/join/17/1', $person);
        $web->send('/page', $person, body: '')();
        $web->get('/page', ['User-Agent: curl/8']);
        $top = $this->app->site->run(static fn() => array_column(tally_top(), 'hits', 'key'));
        $this->assertSame(['/page' => 2, '/join/17/:token' => 1, 'post:7' => 1], $top);

        $open = fn(string ...$headers) => $web->get('/tally?tally_show=pages', [...self::JSON, ...$headers]);
        $this->assertHas('Define the gate viewTally', $open('X-User: owner')['body']);
        $this->assertSame([403, 403], [$open('X-Gate: 1')['status'], $open('X-Gate: 1', 'X-User: ann')['status']]);
        $page = $open('X-Gate: 1', 'X-User: owner')['body'];
        $this->assertHas('<h1>The &lt;shop&gt;</h1>', $page);
        $this->assertHas('post:7', $page);
    }

    public function testAQueueWorkerAndOctaneDoTheHousekeepingAsTheyGo(): void
    {
        $site = $this->app->site;
        $this->app->run(static fn() => app('queue')->push(new \App\Job()));
        $worker = $site->php(["{$this->app->folder}/artisan.php", 'queue:work', '--sleep=1']);
        Machine::waitFor("the job's mail", fn() => $site->sentMail());
        $this->assertTrue($worker->isRunning());

        $this->assertSame([1, 0], $this->app->run(static function () {
            tally_notify('octane', 1, 60, 'ann@example.org', 'From a request');
            $before = tally_status()['outbox']['waiting'];
            event('Laravel\Octane\Events\RequestTerminated');
            return [$before, tally_status()['outbox']['waiting']];
        }));
    }
}
