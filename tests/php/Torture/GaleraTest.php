<?php

namespace Tests\Torture;

use Tests\Support\Machine;
use Tests\Support\MysqlServer;
use Tests\Support\Process;
use Tests\Support\Site;
use Tests\Support\TestCase;

final class GaleraTest extends TestCase
{
    private int $landed = 0;

    /** Three nodes that start from one data folder, and so share its history. */
    private function nodes(): array
    {
        [$nodes, $ports] = [[], [Machine::port(), Machine::port(), Machine::port()]];
        foreach ($ports as $port) {
            $nodes[] = new MysqlServer([
                '--wsrep-on=ON',
                '--wsrep-provider=/usr/lib/galera/libgalera_smm.so',
                '--binlog-format=ROW',
                '--innodb-autoinc-lock-mode=2',
                '--wsrep-cluster-address=gcomm://127.0.0.1:' . implode(',127.0.0.1:', $ports),
                "--wsrep-node-address=127.0.0.1:$port",
                '--wsrep-sst-receive-address=127.0.0.1:' . Machine::port(),
                '--innodb-flush-log-at-trx-commit=2',
                "--wsrep-provider-options=gmcast.listen_addr=tcp://127.0.0.1:$port;ist.recv_addr=127.0.0.1:"
                    . Machine::port()
                    . ';gcache.size=64M;evs.suspect_timeout=PT3S;evs.inactive_timeout=PT6S'
            ]);
        }
        $nodes[0]->start('--wsrep-new-cluster')->process->signal(SIGTERM)->wait();
        foreach ([1, 2] as $n) {
            Process::run([
                'sh',
                '-c',
                "rm -r {$nodes[$n]->folder}/data && cp -a {$nodes[0]->folder}/data {$nodes[$n]->folder}/data"
            ]);
        }
        return [$nodes[0]->start('--wsrep-new-cluster'), $nodes[1]->start(), $nodes[2]->start()];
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
        preg_match('/Recovered position: (\S+?:\d+)/', $recovery->errors(), $position);
        $node->start("--wsrep-start-position=$position[1]");
    }

    public function testLimitsAndTotalsAreExactAcrossNodesWhileOneIsKilledAndRejoins(): void
    {
        $nodes = $this->nodes();
        $database = $nodes[0]->create();
        $rows = implode(',', array_map(fn($n) => "($n, 0, 0)", range(0, 19)));
        $database->pdo()->exec(
            "CREATE TABLE members (member_id INT PRIMARY KEY, timestamp INT, hits INT);
                INSERT INTO members VALUES $rows"
        );
        $hosts = array_map(
            function ($n) use ($nodes, $database) {
                $addresses = implode(',', array_map(
                    fn($offset) => '127.0.0.1:' . $nodes[( $n + $offset ) % 3]->port,
                    [0, 1, 2]
                ));
                return new Site([
                    'cluster' => 1,
                    'database' => "mysql://$database->name:s3cret%40@$addresses/$database->name?timeout=20"
                ], $database);
            },
            range(0, 19)
        );
        array_map(fn($statement) => $database->rows($statement), $hosts[0]->command('schema', '--json')->json());

        $conflicts = fn() => array_sum(array_map(
            fn($node) => $node->count('wsrep_local_cert_failures') + $node->count('wsrep_local_bf_aborts'),
            $nodes
        ));
        $shares = Site::race(array_slice($hosts, 0, 4), 8, static fn() => [
            array_sum(times(10, fn() => tally_allow('k', 100, 3600))),
            tally_notify('n', 2, 3600, 'a@example.org', 'Race')
        ]);
        $this->assertSame(
            [100, 2],
            [array_sum(array_column($shares, 0)), array_sum(array_column($shares, 1))],
            $hosts[0]->log()
        );
        $this->assertGreaterThan(0, $conflicts(), 'the nodes never conflicted');

        $done = "{$hosts[0]->folder}/done";
        $work = static function () use ($done) {
            for ($rounds = 0; !file_exists($done); usleep(mt_rand(0, 200000))) {
                $rounds += (int) ( times(20, fn($n) => tally_hit("k$n") && tally_member_hit($n)) && tally_hit() );
                attempt('tally_flush');
            }
            return $rounds;
        };
        $workers = array_map(fn($host) => $host->start($work), $hosts);
        $progress = fn() => (
            Machine::waitFor(
                'more flushes',
                fn() => $database->siteHits() > ( $this->landed + 40 ),
                90
            ) && ( $this->landed = $database->siteHits() )
        );
        $progress();
        $nodes[1]->kill();
        $progress();
        $this->rejoin($nodes[1]);
        $progress();
        touch($done);
        $rounds = array_sum(array_map(fn($worker) => $worker->result(), $workers));
        array_map(fn($host) => $this->assertExit(0, $host->command('flush', '--drain')), $hosts);
        foreach ($nodes as $node) {
            $copy = $node->open($database->name);
            $copy->pdo()->exec('SET wsrep_sync_wait = 1');
            $totals = [
                $copy->siteHits(),
                ...array_values($copy->hitsByKey()),
                ...$copy->column('SELECT hits FROM members')
            ];
            $this->assertSame([array_fill(0, 41, $rounds), 3], [$totals, $node->count('wsrep_cluster_size')]);
        }
        $this->assertCount(2, array_merge(...array_map(fn($host) => $host->sentMail(), $hosts)));
    }
}
