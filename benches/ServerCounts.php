<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\DatabaseServer;
use Tests\Support\MysqlServer;
use Tests\Support\PostgresServer;

/** A database server with its default settings, and its own counts of what its clients have asked of it. */
final class ServerCounts
{
    private readonly \PDO $root;

    private function __construct(public readonly DatabaseServer $server)
    {
        $this->root = $server->open($server instanceof MysqlServer ? 'mysql' : 'postgres')->pdo();
    }

    public static function mariaDb(): self
    {
        return new self((new MysqlServer())->start());
    }

    public static function postgres(): self
    {
        $counts = new self((new PostgresServer(['--log_connections=on'], isPooled: false))->start());
        $counts->root->exec('CREATE EXTENSION pg_stat_statements');
        return $counts;
    }

    public function logins(): int
    {
        if ($this->server instanceof MysqlServer) {
            return $this->status('Connections');
        }
        return substr_count($this->server->process->errors(), 'connection authorized: user=site');
    }

    /** Without those that this class sends. On MariaDB, to prepare a statement counts as one. */
    public function statements(): int
    {
        if ($this->server instanceof MysqlServer) {
            $others = $this->status('Questions') - $this->status('Questions', 'SESSION') + 1;
            return $others + $this->status('Com_stmt_prepare');
        }
        $sum = "SELECT SUM(calls) FROM pg_stat_statements WHERE userid <> 'postgres'::regrole";
        return (int) $this->root->query($sum)->fetchColumn();
    }

    private function status(string $name, string $scope = 'GLOBAL'): int
    {
        return (int) $this->root->query("SHOW $scope STATUS LIKE '$name'")->fetchColumn(1);
    }
}
