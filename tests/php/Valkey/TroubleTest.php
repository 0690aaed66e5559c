<?php

namespace Tests\Valkey;

use Tests\Support\Machine;
use Tests\Support\RedisServer;
use Tests\Support\SharedStore;
use Tests\Support\Site;
use Tests\Support\TestCase;

/** A Valkey that cannot be used. */
final class TroubleTest extends TestCase
{
    /** @return array<string, array{\Closure, \Closure}> How each begins, and how it ends. */
    private static function troubles(): array
    {
        return [
            'silent' => [
                fn(RedisServer $server) => $server->process->signal(SIGSTOP)->waitUntilStopped(),
                fn(RedisServer $server) => $server->process->signal(SIGCONT)
            ],
            'down' => [
                fn(RedisServer $server) => $server->kill(),
                fn(RedisServer $server) => $server->start()
            ],
            'full' => [
                fn(RedisServer $server) => $server->client()->config('SET', 'maxmemory', '1'),
                fn(RedisServer $server) => $server->client()->config('SET', 'maxmemory', '0')
            ],
            'read-only' => [
                fn(RedisServer $server) => $server->client()->slaveof('127.0.0.1', (new RedisServer())->port),
                fn(RedisServer $server) => $server->client()->slaveof()
            ]
        ];
    }

    /** They are one test so that their back-offs of 5 s run side by side. */
    public function testAHostDecidesAloneAfterOneWaitSaysSoAndComesBack(): void
    {
        $cases = [];
        foreach (self::troubles() as $name => [$begin, $end]) {
            $server = new RedisServer();
            [$host] = SharedStore::hostsOn($server->url(), 1);
            $this->assertSame([[true, false], [true, false]], self::twoAttempts($host)[0], $name);
            $begin($server);
            $this->assertDecidesAlone($host, $name);
            $cases[$name] = [$host, $host->startCommand('check'), fn() => $end($server)];
        }
        foreach ($cases as $name => [, $check, $end]) {
            $this->assertSame(2, $check->wait(seconds: 8), $name);
            $this->assertHas('Valkey', $check->output());
            $end();
        }
        foreach ($cases as $name => [$host]) {
            $isBack = fn() => !$host->run(static fn() => tally_limit('probe', 9999, 1)->degraded);
            Machine::waitFor("the Valkey that was $name", fn() => usleep(100_000) ?? $isBack(), seconds: 10);
            $this->assertTrue($host->run(static fn() => tally_allow('afterwards', 1, 600)), $name);
            [$other] = SharedStore::hostsOn($host->settings['cluster_store'], 1);
            $this->assertFalse($other->run(static fn() => tally_allow('afterwards', 1, 600)), $name);
            $this->assertStringNotContainsString('Valkey', self::criticalFindings($host), $name);
        }
    }

    private function assertDecidesAlone(Site $host, string $name): void
    {
        [$first, $waited] = self::twoAttempts($host);
        $this->assertSame([[true, true], [false, true]], $first, $name);
        $this->assertBetween($name === 'silent' ? 0.9 : 0, 1.9, $waited, $name);

        [$second, $waited] = self::twoAttempts($host);
        $this->assertSame([[false, true], [false, true]], $second, $name);
        $this->assertLessThan(0.9, $waited, "$name: another process waited too");

        $this->assertHas('Valkey', self::criticalFindings($host));
        $this->assertHas('Valkey', $host->log());
    }

    /** Whether each was allowed and degraded, and the seconds that both took. */
    private static function twoAttempts(Site $host): array
    {
        return $host->run(static fn() => timed(fn() => times(2, function () {
            $verdict = (new \Tally\Limit('login', 3, 3600))->attempt('ann');
            return [$verdict->allowed, $verdict->degraded];
        })));
    }

    private static function criticalFindings(Site $host): string
    {
        $isCritical = fn(array $finding) => $finding['level'] === 'critical';
        return implode("\n", array_column(array_filter($host->status()['health']['findings'], $isCritical), 'message'));
    }
}
