<?php

namespace Tests\Valkey;

use Tests\Support\Authority;
use Tests\Support\Machine;
use Tests\Support\RedisServer;
use Tests\Support\SharedStore;
use Tests\Support\Site;
use Tests\Support\TestCase;

/** What `tally.cluster_store` may say. */
final class ConnectionTest extends TestCase
{
    private const LOCALHOST = 'subjectAltName=DNS:localhost';

    /** Two new hosts have a limit of 3 between them, on a key of its own. */
    private function assertShares(string $url): void
    {
        $key = $url;
        $twice = static fn() => times(2, function () use ($key) {
            $verdict = tally_limit(md5($key), 3, 600);
            return $verdict->degraded ? 'degraded' : $verdict->allowed;
        });
        [$one, $other] = SharedStore::hostsOn($url, 2);
        $verdicts = [...$one->run($twice), ...$other->run($twice)];
        $this->assertSame([true, true, true, false], $verdicts, "$url {$one->log()}");
    }

    /** Returns the host, which has decided alone. */
    private function assertCannotUse(string $url): Site
    {
        [$host] = SharedStore::hostsOn($url, 1);
        $verdict = $host->run(static fn() => (array) tally_limit('k', 3, 600));
        $this->assertSame([true, true], [$verdict['allowed'], $verdict['degraded']], $url);
        $this->assertHas('Valkey', $this->assertExit(2, $host->command('check'))->output());
        return $host;
    }

    /**
     * @testWith [false]
     *           [true]
     */
    public function testEachFormOfAddressOnValkeyAndRedis(bool $isRedis): void
    {
        $server = new RedisServer(isRedis: $isRedis);
        $urls = [
            "redis://127.0.0.1:$server->port",
            "valkey://localhost:$server->port/?timeout=2.5",
            "unix://$server->socket",
            "redis://localhost?socket=$server->socket",
            'redis://127.0.0.1:' . Machine::port() . ",127.0.0.1:$server->port"
        ];
        array_map($this->assertShares(...), $urls);
        $this->assertCount(count($urls), $server->keys());
    }

    public function testADatabaseNumber(): void
    {
        $server = new RedisServer();
        $this->assertShares("{$server->url()}/7");
        $this->assertSame([0, 1], [count($server->keys()), count($server->keys(7))]);
        $this->assertCannotUse("{$server->url()}/99");
        $this->assertSame([], $server->keys());
    }

    public function testAPasswordAndAUserWithFewRights(): void
    {
        $password = rawurlencode(RedisServer::PASSWORD);
        $server = RedisServer::withPassword();
        $this->assertShares("redis://:$password@127.0.0.1:$server->port");
        $this->assertCannotUse($server->url());

        $server = RedisServer::withUser();
        $url = "redis://ann:$password@127.0.0.1:$server->port";
        $this->assertShares($url);
        $this->assertCannotUse("$url?prefix=forbidden:");
        [$host] = SharedStore::hostsOn($url, 1);
        $host->run(static fn() => tally_hit());
        $this->assertSame([3], array_column($host->command('limits', 'show', md5($url), '--json')->json(), 'used'));
        $this->assertExit(0, $host->command('limits', 'reset', md5($url)));
        $this->assertTrue($host->run(static fn() => tally_allow(md5($url), 3, 600)));
    }

    public function testTlsVerifiesTheServerUnlessToldNotTo(): void
    {
        $authority = new Authority();
        $server = RedisServer::withTls(...$authority->issue('localhost', self::LOCALHOST));
        $this->assertCannotUse("rediss://localhost:$server->tlsPort");
        $this->assertCannotUse("rediss://localhost:$server->tlsPort?ssl-ca=" . (new Authority('Other'))->certificate);
        // The certificate is not for this name.
        $this->assertCannotUse("rediss://127.0.0.1:$server->tlsPort?ssl-ca=$authority->certificate");
        $this->assertSame([], $server->keys());

        $this->assertShares("rediss://localhost:$server->tlsPort?ssl-ca=$authority->certificate");
        $this->assertShares("valkeys://localhost:$server->tlsPort?ssl-ca=$authority->certificate");
        $this->assertShares("rediss://127.0.0.1:$server->tlsPort?ssl-mode=required");
    }

    public function testTlsWithAClientCertificate(): void
    {
        $authority = new Authority();
        $server = RedisServer::withTls(...$authority->issue('localhost', self::LOCALHOST), clients: $authority);
        [$certificate, $key] = $authority->issue('shop', 'extendedKeyUsage=clientAuth');
        $url = "rediss://localhost:$server->tlsPort?ssl-ca=$authority->certificate";
        $this->assertCannotUse($url);
        $this->assertShares("$url&ssl-cert=$certificate&ssl-key=$key");
    }

    public function testAWrongUrlIsNamedByTheCheck(): void
    {
        $port = Machine::port();
        foreach (["http://127.0.0.1:$port", "redis://127.0.0.1:$port/x", "redis://127.0.0.1:$port?prefx=a"] as $url) {
            [$host] = SharedStore::hostsOn($url, 1);
            $check = $host->command('check');
            $this->assertNotSame(0, $check->wait(), $url);
            $this->assertHas('cluster_store', $check->output() . $check->errors());
        }
    }

    public function testThePasswordIsShownNowhere(): void
    {
        $server = RedisServer::withPassword();
        $password = rawurlencode(RedisServer::PASSWORD);
        $urls = [
            'right' => "redis://:$password@127.0.0.1:$server->port",
            'wrong' => "redis://ann:hunter2@127.0.0.1:$server->port",
            'unreachable' => "redis://:$password@127.0.0.1:" . Machine::port(),
            'malformed' => "redis://:$password@127.0.0.1:no-port"
        ];
        foreach ($urls as $case => $url) {
            [$host] = SharedStore::hostsOn($url, 1);
            $shown = $host->run(static function () {
                tally_allow('k', 3, 600);
                ob_start();
                phpinfo(INFO_MODULES);
                return ob_get_clean() . json_encode(tally_status());
            });
            $this->assertHas('tally.cluster_store', $shown);
            foreach (['status', 'check', 'limits'] as $command) {
                $process = $host->command($command);
                $shown .= $process->output() . $process->errors();
            }
            $this->assertSame($case === 'right', $host->log() === '', "$case: {$host->log()}");
            $this->assertSame([], preg_grep('/hunter2/', explode("\n", $shown . $host->log())), $case);
        }
    }
}
