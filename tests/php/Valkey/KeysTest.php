<?php

namespace Tests\Valkey;

use Tests\Support\RedisServer;
use Tests\Support\SharedStore;
use Tests\Support\Site;
use Tests\Support\TestCase;
use Tests\Support\ValkeyCluster;

/** What Tally keeps in Valkey, and what it leaves alone. */
final class KeysTest extends TestCase
{
    /** @return list<int> What each key has used, by the shared store's account. */
    private static function shown(Site $host, string ...$words): array
    {
        $lines = $host->command('limits', 'show', '--json', ...$words)->json();
        return array_column(array_filter($lines, fn($line) => $line['kind'] === 'cluster'), 'used');
    }

    public function testAPrefixKeepsSitesApart(): void
    {
        $server = new RedisServer();
        $siteWith = fn(string $name, string $query = '') => new Site([
            'site' => $name,
            'cluster_store' => $server->url() . $query
        ]);
        $passes = static fn() => !tally_window('app', 'k', 1, 600, 1, 'login', 'ann', true, null)['refused'];
        $this->assertTrue($siteWith('shop')->run($passes));
        $this->assertTrue($siteWith('blog')->run($passes));
        $this->assertFalse($siteWith('shop')->run($passes));
        $this->assertFalse($siteWith('forum', '?prefix=tally:shop:')->run($passes));

        // As a pattern for SCAN, this prefix would take in the others.
        $wild = $siteWith('wild', '?prefix=tally:*:');
        $this->assertTrue($wild->run($passes));
        $this->assertCount(3, $server->keys());
        foreach (['tally:*:', 'tally:blog:', 'tally:shop:'] as $at => $prefix) {
            $this->assertStringStartsWith($prefix, $server->keys()[$at]);
        }
        $this->assertExit(0, $wild->command('limits', 'reset', 'ann'));
        $this->assertTrue($wild->run($passes));
        $this->assertFalse($siteWith('blog')->run($passes));
        $this->assertFalse($siteWith('shop')->run($passes));
    }

    public function testAnAttemptTakesOneRoundTripFromAnyHostAndItsJournalStaysShort(): void
    {
        $server = new RedisServer();
        $hosts = SharedStore::hostsOn($server->url(), 3);
        $hosts[0]->run(static fn() => tally_allow('k', 1000, 600));
        $server->client()->rawCommand('CONFIG', 'RESETSTAT');

        $allowed = Site::race($hosts, 2, static fn() => array_sum(times(200, fn() => tally_allow('k', 1000, 600))));
        $this->assertSame(999, array_sum($allowed));
        preg_match('/calls=(\d+)/', $server->client()->info('commandstats')['cmdstat_evalsha'], $calls);
        $this->assertBetween(999, 1150, (int) $calls[1]);
        $this->assertLessThan(2500, strlen(implode($server->client()->hGetAll($server->keys()[0]))));
    }

    public function testEveryKeyIsAHashThatExpiresOnceItNoLongerCounts(): void
    {
        $server = new RedisServer();
        [$host] = SharedStore::hostsOn($server->url(), 1);
        $client = $server->client();
        $lifetimes = [
            [600, static fn() => tally_allow('unnamed', 5, 600)],
            [600, static fn() => (new \Tally\Limit('leased', 50_000, 600))->attempt('k')->allowed],
            [600, static fn() => tally_window('app', 'k', 1, 600, 5, 'api', 'k', true, null)],
            [7200, static fn() => count(times(2, fn() => (new \Tally\Limit('ban', 1, 60, [7200]))->attempt('k')))],
            [1200, static fn() => times(2, fn() => (new \Tally\Limit('reserved', 1, 600))->reserve('k'))],
            [600, static function () {
                $limit = new \Tally\Limit('refunded', 5, 600);
                $limit->attempt('k', 3);
                $limit->refund('k');
            }]
        ];
        foreach ($lifetimes as [$seconds, $use]) {
            $client->flushAll();
            $host->run($use);
            $this->assertCount(1, $server->keys(), $host->log());
            [$key] = $server->keys();
            $this->assertSame(\Redis::REDIS_HASH, $client->type($key), $key);
            // A ban is remembered for as long again.
            $this->assertBetween($seconds - 30, 2 * $seconds + 120, $client->ttl($key), $key);
        }
    }

    public function testAFlushedScriptAndAClosedConnectionDegradeNothing(): void
    {
        $server = new RedisServer();
        [$host] = SharedStore::hostsOn($server->url(), 1);
        $socket = $server->socket;
        $verdicts = $host->run(static function () use ($socket) {
            $admin = stream_socket_client("unix://$socket");
            $verdicts = [];
            foreach (['PING', 'SCRIPT FLUSH', 'CLIENT KILL TYPE normal'] as $command) {
                fwrite($admin, "$command\r\n");
                $answer = trim(fgets($admin));
                $verdict = tally_limit('k', 5, 600);
                $verdicts[] = [$answer, $verdict->remaining, $verdict->degraded];
                tally_tick();
            }
            return $verdicts;
        });
        $this->assertSame([['+PONG', 4, false], ['+OK', 3, false], [':1', 2, false]], $verdicts);
    }

    public static function foreignValues(): array
    {
        $garbled = fn(\Redis $client, string $key) => array_fill_keys($client->hKeys($key), "\xffgarbled");
        return [
            'a string' => [fn(\Redis $client, string $key) => $client->set($key, 'theirs')],
            'a hash with other fields' => [
                fn(\Redis $client, string $key) => $client->del($key) && $client->hSet($key, 'theirs', '1')
            ],
            "a hash with Tally's fields" => [
                fn(\Redis $client, string $key) => $client->hMSet($key, $garbled($client, $key))
            ]
        ];
    }

    /** @dataProvider foreignValues */
    public function testAValueThatTallyDidNotWriteIsReportedAndLeftAlone(\Closure $overwrite): void
    {
        $server = new RedisServer();
        [$host] = SharedStore::hostsOn($server->url(), 1);
        $host->run(static fn() => (new \Tally\Limit('login', 5, 600))->attempt('ann')->allowed);
        [$key] = $server->keys();
        $client = $server->client();
        $overwrite($client, $key);
        $client->persist($key);
        $theirs = $client->dump($key);

        [$areDegraded, $findings] = $host->run(static function () {
            $limit = new \Tally\Limit('login', 5, 600);
            $areDegraded = array_map(fn($key) => $limit->attempt($key)->degraded, ['ann', 'bob', 'ann', 'bob']);
            $limit->refund('ann');
            $limit->reset('ann');
            return [$areDegraded, tally_status()['health']['findings']];
        });
        $this->assertSame([true, false, true, false], $areDegraded);
        $warnings = array_filter($findings, fn($finding) => $finding['level'] === 'warning');
        $this->assertHas('did not write', implode(array_column($warnings, 'message')));
        $this->assertNotContains('critical', array_column($findings, 'level'));

        $this->assertSame([2], self::shown($host, 'bob', '--name', 'login'));
        foreach ([['ann'], ['--prefix', 'a'], ['--name', 'login']] as $words) {
            $host->command('limits', 'reset', ...$words);
        }
        $this->assertSame([], self::shown($host, 'bob', '--name', 'login'));
        $this->assertSame([$theirs, -1], [$client->dump($key), $client->ttl($key)]);
    }

    public function testAClusterIsFoundAndEveryNodeIsSearched(): void
    {
        $cluster = new ValkeyCluster();
        [$one, $other, $operator] = SharedStore::hostsOn($cluster->url(), 3);
        // Ann has the even windows, and Bob the odd ones.
        $use = static fn() => times(60, function (int $n) {
            $verdict = (new \Tally\Limit('login', 5, 600))->attempt("user$n");
            $window = tally_window('app', "key$n", 1, 600, 5, 'api', $n % 2 === 0 ? 'ann' : 'bob', true, null);
            return [$verdict->remaining, $window['count'], tally_degraded()];
        });
        $this->assertSame(array_fill(0, 60, [4, 1, false]), $one->run($use), $one->log());
        $this->assertSame(array_fill(0, 60, [3, 2, false]), $other->run($use));
        foreach ($cluster->nodes as $node) {
            $this->assertGreaterThan(15, count($node->keys()));
        }

        $operator->run(static fn() => tally_hit());
        $this->assertSame([2], self::shown($operator, 'user7', '--name', 'login'));
        $this->assertSame(array_fill(0, 30, 2), self::shown($operator, 'ann'));

        $this->assertExit(0, $operator->command('limits', 'reset', 'user7', '--name', 'login'));
        $this->assertExit(0, $other->command('limits', 'reset', '--prefix', 'user1'));
        $this->assertExit(0, $operator->command('limits', 'reset', 'ann'));
        $operator->run(static fn() => tally_window_clear('app', 'key9'));
        $expected = [];
        foreach (range(0, 59) as $n) {
            $isLoginReset = $n === 7 || str_starts_with("$n", '1');
            $isWindowReset = $n === 9 || $n % 2 === 0;
            $expected[] = [$isLoginReset ? 4 : 2, $isWindowReset ? 1 : 3, false];
        }
        $this->assertSame($expected, $one->run($use));
    }
}
