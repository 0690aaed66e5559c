<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\MysqlServer;
use Tests\Support\Site;

/** What MariaDB does for Tally, by the server's own counts. */
final class DatabaseWork
{
    /** How many statements a page sends. Its site is on the shared server. */
    public static function statementsOf(Site $site, \Closure $page): int
    {
        $root = MysqlServer::shared()->open('mysql');
        $root->pdo()->exec("TRUNCATE general_log; SET GLOBAL log_output = 'TABLE', general_log = 1");
        $site->run($page);
        $root->pdo()->exec('SET GLOBAL general_log = 0');
        $isTallys = "user_host LIKE '{$site->database->name}[%'";
        $isAStatement = "command_type IN ('Query', 'Execute')";
        return $root->number("SELECT COUNT(*) FROM general_log WHERE $isTallys AND $isAStatement");
    }

    /** How many rows the whole server reads while `$work` runs. */
    public static function rowsReadDuring(MysqlServer $server, \Closure $work): int
    {
        $before = self::rowsReadSoFar($server);
        $work();
        return self::rowsReadSoFar($server) - $before;
    }

    /** `Rows_read` leaves out the rows that a condition turns down within an index, so those are added. */
    private static function rowsReadSoFar(MysqlServer $server): int
    {
        $turnedDown = $server->count('Handler_icp_attempts') - $server->count('Handler_icp_match');
        return $server->count('Rows_read') + $turnedDown;
    }
}
