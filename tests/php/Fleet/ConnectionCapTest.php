<?php

namespace Tests\Fleet;

use Tests\Support\Database;
use Tests\Support\DatabaseServer;
use Tests\Support\Deployment;
use Tests\Support\Machine;
use Tests\Support\Site;
use Tests\Support\TestCase;

/** A thousand php-fpm workers share their limits, on a server that has its default `max_connections`. */
final class ConnectionCapTest extends TestCase
{
    private const HOSTS = 20;
    private const WORKERS = 50;
    /** Longer than a flush interval, so that flushes want their connections too. */
    private const SECONDS = 75;
    /** All the hosts log in at once, on the cores that the server has too, and some logins may then time out. */
    private const SECONDS_TO_START = 15;
    /** Each request adds a line: its worker, its time, and whether its verdict was degraded. */
    private const PAGE = <<<'PHP'
        <?php
        tally_hit();
        $verdict = (new Tally\Limit('api', 100, 60))->attempt((string) mt_rand(1, 100_000));
        $line = sprintf("%d %d %d\n", getmypid(), time(), $verdict->degraded);
        file_put_contents(__DIR__ . '/verdicts', $line, FILE_APPEND);
        // The application's own work.
        usleep(200_000);
        PHP;

    public function testTwentyHostsOfFiftyWorkersLeaveRoomAndCloseWhatIsIdle(): void
    {
        $server = DatabaseServer::own();
        $database = $server->create();
        $root = $server->open($database->isPostgres() ? 'postgres' : 'mysql');
        $max = $root->number($root->isPostgres() ? 'SHOW max_connections' : 'SELECT @@max_connections');
        $site = new Site([], $database);
        $page = $site->write('www/index.php', self::PAGE);
        $verdicts = $site->write('www/verdicts', '');
        chmod($verdicts, 0666);
        $deployment = new Deployment($site, dirname($page), self::HOSTS, self::WORKERS);

        $load = $deployment->load('/index.php', connections: 240, seconds: self::SECONDS);
        $most = 0;
        while ($load->isRunning()) {
            $most = max($most, self::connections($root, $database));
            usleep(50_000);
        }
        $served = $load->result();
        $stopped = microtime(true);
        Machine::waitFor('idle connections to close', fn() => self::connections($root, $database) === 0);

        $lines = array_map(fn($line) => sscanf($line, '%d %d %d'), file($verdicts));
        $workers = count(array_unique(array_column($lines, 0)));
        $degraded = array_sum(array_column($lines, 2));
        $later = array_filter($lines, fn($line) => $line[1] > $lines[0][1] + self::SECONDS_TO_START);
        Machine::report(sprintf(
            '%d workers served %d requests, %d degraded, on at most %d of %d connections; all closed after %.0f s',
            $workers,
            count($lines),
            $degraded,
            $most,
            $max,
            microtime(true) - $stopped
        ));
        $this->assertSame(0, $served['failed']);
        $this->assertSame(self::HOSTS * self::WORKERS, $workers);
        $this->assertBetween(self::HOSTS, $max - 1, $most, 'connections');
        $this->assertDoesNotMatchRegularExpression('/too many (clients|connections)|connection slots/i', $site->log());
        $this->assertLessThan(count($later) / 100, array_sum(array_column($later, 2)), $site->log());
        $this->assertGreaterThan(1000, $database->number('SELECT COUNT(*) FROM tally_limits'), 'nothing was shared');
    }

    private static function connections(Database $root, Database $database): int
    {
        return $root->number($root->isPostgres()
            ? "SELECT COUNT(*) FROM pg_stat_activity WHERE usename = '$database->name'"
            : "SELECT COUNT(*) FROM information_schema.processlist WHERE user = '$database->name'");
    }
}
