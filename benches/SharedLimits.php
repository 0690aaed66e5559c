<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\RedisServer;
use Tests\Support\SharedStore;
use Tests\Support\Site;

/** Limits that three hosts share, on each kind of store, beside a limiter in Lua on the same Valkey. */
final class SharedLimits
{
    /** An exact sliding window, as Tally's is. It goes by the server's clock, and a refusal writes nothing. */
    private const LUA = <<<'LUA'
        local time = redis.call('TIME')
        local now = time[1] * 1000000 + time[2]
        redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - ARGV[2] * 1000000)
        local used = redis.call('ZCARD', KEYS[1])
        if used >= tonumber(ARGV[1]) then return 0 end
        redis.call('ZADD', KEYS[1], now, time[1] .. time[2] .. ':' .. used)
        redis.call('EXPIRE', KEYS[1], ARGV[2])
        return 1
        LUA;
    /**
     * Each kind of work: the code for its key, its limit in a minute, its answer, and the decisions in a page by Tally
     * and by Lua, which makes fewer so that its pages end well within a round.
     * Each of the many keys comes back many times during the run, and mostly on another host.
     */
    private const WORK = [
        'many' => ['"k" . mt_rand(1, 3_000)', 100, true, 1, 1],
        'flood' => ['"flood"', 5, false, 1000, 100],
        'busy' => ['"busy"', 2_000_000_000, true, 1000, 100]
    ];

    private readonly RedisServer $valkey;
    /** @var array<string, ServerCounts> */
    private readonly array $databases;
    /** @var array<string, ThreeHosts> */
    private array $fleets = [];

    public static function run(): void
    {
        $benchmark = new self();
        $benchmark->manyKeys();
        $benchmark->oneKey('flood', 'a flood of refused attempts');
        $benchmark->oneKey('busy', 'one busy key with a large limit');
        Process::stopAll(sharedToo: false);
        self::oneHost();
        array_map(self::bytesSent(...), ['Valkey', 'MariaDB', 'PostgreSQL'], ['valkey', 'mysql', 'postgresql']);
    }

    private function __construct()
    {
        $this->valkey = new RedisServer();
        $this->databases = ['MariaDB' => ServerCounts::mariaDb(), 'PostgreSQL' => ServerCounts::postgres()];
        $sha = $this->valkey->client()->script('load', self::LUA);
        $pages = [];
        foreach (array_keys(self::WORK) as $work) {
            $pages[$work] = self::tallysPage($work);
            $pages["$work-lua"] = $this->luasPage($work, $sha);
        }
        $this->fleets['Valkey'] = new ThreeHosts(new Site(['cluster_store' => $this->valkey->url()]), $pages);
        // With the default, the first host would decide alone for most of the run.
        foreach ($this->databases as $name => $counts) {
            $this->fleets[$name] = new ThreeHosts(new Site(['cluster' => 1], $counts->server->create()), $pages);
        }
    }

    private static function tallysPage(string $work): string
    {
        [$key, $limit, $isAllowed, $decisions] = self::WORK[$work];
        $answer = var_export($isAllowed, true);
        return <<<PHP
            \$limit = new Tally\\Limit('$work', $limit, 60);
            for (\$n = 0; \$n < $decisions; \$n++) {
                \$verdict = \$limit->attempt($key);
            }
            \$isRight = \$verdict->allowed === $answer && !tally_degraded();
            PHP;
    }

    private function luasPage(string $work, string $sha): string
    {
        [$key, $limit, $isAllowed, , $decisions] = self::WORK[$work];
        $answer = (int) $isAllowed;
        return <<<PHP
            \$redis = new Redis();
            \$redis->pconnect('127.0.0.1', {$this->valkey->port});
            for (\$n = 0; \$n < $decisions; \$n++) {
                \$answer = \$redis->evalSha('$sha', [$key, $limit, 60], 1);
            }
            \$isRight = \$answer === $answer;
            PHP;
    }

    /**
     * @param array<string, array{ThreeHosts, string}> $rivals Each is a page.
     * @return array<string, float> The median requests a second of each.
     */
    private static function inTurns(array $rivals, int $rounds): array
    {
        $rates = [];
        for ($round = 0; $round < $rounds; $round++) {
            foreach ($rivals as $name => [$fleet, $page]) {
                $rates[$name][] = $fleet->rate($page, seconds: 1);
            }
        }
        return array_map(Table::median(...), $rates);
    }

    /** Tally on each store, and Lua, all warmed up. */
    private function rivals(string $work): array
    {
        $rivals = ['Lua' => [$this->fleets['Valkey'], "$work-lua"]];
        foreach ($this->fleets as $name => $fleet) {
            $rivals[$name] = [$fleet, $work];
        }
        foreach ($rivals as [$fleet, $page]) {
            $fleet->warmUp($page);
        }
        return $rivals;
    }

    /** A round takes less than the time for which an idle connection is kept. */
    private function manyKeys(): void
    {
        $rivals = $this->rivals('many');
        $count = fn(ServerCounts $counts): array => [$counts->logins(), $counts->statements()];
        $before = array_map($count, $this->databases);
        $rates = self::inTurns($rivals, rounds: 9);
        $after = array_map($count, $this->databases);

        foreach (array_keys($this->fleets) as $name) {
            $target = $name === 'Valkey' ? 0.9 : null;
            self::compare("many keys on $name, requests a second", $rates[$name], $rates['Lua'], $target);
        }
        foreach (array_keys($this->databases) as $name) {
            $requests = $this->fleets[$name]->requests;
            $logins = $after[$name][0] - $before[$name][0];
            $statements = ($after[$name][1] - $before[$name][1]) / $requests;
            Table::row(
                "many keys on $name, logins a request",
                number_format($logins / $requests, 3),
                result: "$logins in " . number_format($requests) . ' requests',
                target: 'none',
                // Fewer are those of flushes, which go by the clock.
                isMet: $logins < $requests / 200
            );
            $measure = "many keys on $name, statements a request";
            Table::row($measure, number_format($statements, 2), target: 'at most 2.5', isMet: $statements <= 2.5);
        }
    }

    private function oneKey(string $work, string $title): void
    {
        [, , , $ours, $theirs] = self::WORK[$work];
        $rates = self::inTurns($this->rivals($work), rounds: 3);
        foreach (array_keys($this->fleets) as $name) {
            self::compare("$title on $name, decisions a second", $ours * $rates[$name], $theirs * $rates['Lua'], 20);
        }
    }

    private static function compare(string $measure, float $ours, float $theirs, ?float $target): void
    {
        Table::row(
            $measure,
            number_format($ours),
            beside: 'Lua on Valkey, ' . number_format($theirs),
            result: sprintf('%.2f× as many', $ours / $theirs),
            target: $target === null ? '' : "at least {$target}×",
            isMet: $target === null || $ours >= $target * $theirs
        );
    }

    private static function oneHost(): void
    {
        $counts = ServerCounts::mariaDb();
        $rivals = [];
        foreach (['default' => [], 'off' => ['cluster' => 0]] as $name => $settings) {
            $site = new Site($settings, $counts->server->create());
            $host = new ThreeHosts($site, ['many' => self::tallysPage('many')], hosts: 1);
            $host->warmUp('many');
            $rivals[$name] = [$host, 'many'];
        }
        $before = $counts->statements();
        $rates = self::inTurns($rivals, rounds: 7);
        $statements = $counts->statements() - $before;

        $requests = $rivals['default'][0]->requests;
        Table::row(
            'one host with the default settings, statements a request',
            number_format($statements / $requests, 3),
            result: "$statements in " . number_format($requests) . ' requests',
            target: 'none',
            // Fewer are those of a heartbeat and a flush, which go by the clock.
            isMet: $statements < 50
        );
        // Two equal hosts differ by a few hundredths from run to run.
        Table::atMost('a request on that host', 1 / $rates['default'], '`tally.cluster=0`', 1 / $rates['off'], 1.05);
    }

    /** By strace's count of all that the process writes to sockets, the login included. */
    private static function bytesSent(string $name, string $kind): void
    {
        [$host] = SharedStore::hosts($kind, 1);
        $trace = Machine::folder('trace') . '/sent';
        $strace = ['strace', '-f', '-yy', '-s0', '-e', 'trace=write,writev,sendto,sendmsg', '-o', $trace];
        $allowed = $host->run(static function () {
            $limit = new \Tally\Limit('api', 10_000, 3600);
            $verdicts = times(5000, fn() => $limit->attempt('k'));
            return tally_degraded() ? 0 : array_sum(array_column($verdicts, 'allowed'));
        }, $strace);
        preg_match_all('/<TCP:.* = (?<bytes>\d+)$/m', file_get_contents($trace), $writes);
        if ($allowed !== 5000 || $writes['bytes'] === []) {
            throw new \RuntimeException("$name allowed $allowed: {$host->log()}");
        }
        $each = array_sum($writes['bytes']) / 5000;
        Table::row(
            "5,000 attempts on one limit of 10,000 on $name, sent for each",
            number_format($each) . ' bytes',
            result: 'the largest write, ' . number_format((int) max($writes['bytes'])),
            target: 'under 2 KB',
            isMet: $each < 2000
        );
    }
}
