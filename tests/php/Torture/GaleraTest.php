<?php

namespace Tests\Torture;

use Tests\Support\Database;
use Tests\Support\Machine;
use Tests\Support\MysqlServer;
use Tests\Support\Process;
use Tests\Support\Site;
use Tests\Support\TestCase;

final class GaleraTest extends TestCase
{
    private const HOSTS = 20;
    /** Each round of work hits so many keys and so many members, and the site once. */
    private const KEYS = 20;

    /** The site's hits when progress was last seen. */
    private int $landed = 0;

    /** Three nodes that start from one data folder, and so share its history. */
    private function nodes(): array
    {
        $ports = [Machine::port(), Machine::port(), Machine::port()];
        [$first, $second, $third] = array_map(fn($port) => new MysqlServer(self::options($port, $ports)), $ports);
        $first->start('--wsrep-new-cluster');
        $first->process->signal(SIGTERM)->wait();
        foreach ([$second, $third] as $node) {
            Process::run(['rm', '-r', "$node->folder/data"]);
            Process::run(['cp', '-a', "$first->folder/data", "$node->folder/data"]);
        }
        return [$first->start('--wsrep-new-cluster'), $second->start(), $third->start()];
    }

    /** The ports are those on which the nodes talk to each other. */
    private static function options(int $ownPort, array $allPorts): array
    {
        $provider = [
            "gmcast.listen_addr=tcp://127.0.0.1:$ownPort",
            'ist.recv_addr=127.0.0.1:' . Machine::port(),
            'gcache.size=64M',
            'evs.suspect_timeout=PT3S',
            'evs.inactive_timeout=PT6S'
        ];
        return [
            '--wsrep-on=ON',
            '--wsrep-provider=/usr/lib/galera/libgalera_smm.so',
            '--binlog-format=ROW',
            '--innodb-autoinc-lock-mode=2',
            '--wsrep-cluster-address=gcomm://' . self::addresses($allPorts),
            "--wsrep-node-address=127.0.0.1:$ownPort",
            '--wsrep-sst-receive-address=127.0.0.1:' . Machine::port(),
            '--innodb-flush-log-at-trx-commit=2',
            '--wsrep-provider-options=' . implode(';', $provider)
        ];
    }

    private static function addresses(array $ports): string
    {
        return implode(',', array_map(fn($port) => "127.0.0.1:$port", $ports));
    }

    /** Starts a killed node from the position that its own files have reached. */
    private function rejoin(MysqlServer $node): void
    {
        $recovery = new Process([
            'mariadbd',
            '--no-defaults',
            '--user=mysql',
            "--datadir=$node->folder/data",
            '--skip-networking',
            '--innodb-log-file-size=32M',
            ...$node->options,
            '--wsrep-recover'
        ]);
        $recovery->wait();
        preg_match('/Recovered position: (?<position>\S+?:\d+)/', $recovery->errors(), $found);
        $node->start("--wsrep-start-position={$found['position']}");
    }

    /** Each host lists all the nodes, starting with the next in turn, so that all three take writes. */
    private function hosts(array $nodes, Database $database): array
    {
        $hosts = [];
        $ports = array_column($nodes, 'port');
        for ($n = 0; $n < self::HOSTS; $n++) {
            $url = "mysql://$database->name:s3cret%40@" . self::addresses($ports) . "/$database->name?timeout=20";
            $hosts[] = new Site(['cluster' => 1, 'database' => $url], $database);
            $ports[] = array_shift($ports);
        }
        return $hosts;
    }

    public function testLimitsAndTotalsAreExactAcrossNodesWhileOneIsKilledAndRejoins(): void
    {
        $nodes = $this->nodes();
        $database = $nodes[0]->create();
        $database->rows('CREATE TABLE members (member_id INT PRIMARY KEY, timestamp INT, hits INT)');
        for ($member = 0; $member < self::KEYS; $member++) {
            $database->rows('INSERT INTO members VALUES (?, 0, 0)', [$member]);
        }
        $hosts = $this->hosts($nodes, $database);
        foreach ($hosts[0]->command('schema', '--json')->json() as $statement) {
            $database->rows($statement);
        }
        $this->assertARaceGetsExactlyTheLimit(array_slice($hosts, 0, 4), $nodes);

        $done = "{$hosts[0]->folder}/done";
        $workers = array_map(fn($host) => $host->start(self::workUntil($done)), $hosts);
        $this->waitForProgress($database);
        $nodes[1]->kill();
        $this->waitForProgress($database);
        $this->rejoin($nodes[1]);
        $this->waitForProgress($database);
        touch($done);
        $rounds = array_sum(array_map(fn($worker) => $worker->result(), $workers));
        foreach ($hosts as $host) {
            $this->assertExit(0, $host->command('flush', '--drain'));
        }

        $expected = array_fill(0, 1 + ( 2 * self::KEYS ), $rounds);
        foreach ($nodes as $node) {
            $copy = $node->open($database->name);
            $copy->pdo()->exec('SET wsrep_sync_wait = 1');
            $totals = [
                $copy->siteHits(),
                ...array_values($copy->hitsByKey()),
                ...$copy->column('SELECT hits FROM members')
            ];
            $this->assertSame([$expected, 3], [$totals, $node->count('wsrep_cluster_size')]);
        }
        $this->assertCount(2, array_merge(...array_map(fn($host) => $host->sentMail(), $hosts)));
    }

    private function assertARaceGetsExactlyTheLimit(array $hosts, array $nodes): void
    {
        // With its ticks, a script uses its host's pool, as a page does.
        $shares = Site::race($hosts, 8, static fn() => [
            'allowed' => array_sum(times(40, fn() => tally_tick() ?? tally_allow('k', 1000, 3600))),
            'mails' => tally_notify('n', 2, 3600, 'a@example.org', 'Race')
        ]);
        $allowed = array_sum(array_column($shares, 'allowed'));
        $mails = array_sum(array_column($shares, 'mails'));
        $this->assertSame([1000, 2], [$allowed, $mails], $hosts[0]->log());

        $conflicts = 0;
        foreach ($nodes as $node) {
            $conflicts += $node->count('wsrep_local_cert_failures') + $node->count('wsrep_local_bf_aborts');
        }
        $this->assertGreaterThan(0, $conflicts, 'the nodes never conflicted');
    }

    /** A script that hits and flushes until the file is there, and returns its number of rounds. */
    private static function workUntil(string $done): \Closure
    {
        $keys = self::KEYS;
        return static function () use ($done, $keys) {
            $rounds = 0;
            while (!file_exists($done)) {
                for ($n = 0; $n < $keys; $n++) {
                    tally_hit("k$n");
                    tally_member_hit($n);
                }
                $rounds += (int) tally_hit();
                attempt('tally_flush');
                usleep(mt_rand(0, 200_000));
            }
            return $rounds;
        };
    }

    private function waitForProgress(Database $database): void
    {
        $wanted = $this->landed + ( 2 * self::HOSTS );
        Machine::waitFor('more flushes', fn() => $database->siteHits() > $wanted, seconds: 90);
        $this->landed = $database->siteHits();
    }
}
