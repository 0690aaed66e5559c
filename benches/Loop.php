<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\Machine;
use Tests\Support\MysqlServer;
use Tests\Support\Process;
use Tests\Support\Site;

/** Times snippets of PHP in one process, in turn, round after round, so that noise falls on all alike. */
final class Loop
{
    /**
     * @param array<string, array{0: int, 1: string, 2?: string}> $snippets Calls a round, the code, and code to run
     *     untimed before each round. The code sees the variables of $setup, and `$i` counts the calls.
     * @return array<string, float> Median seconds a call, the loop's own cost included.
     */
    public static function time(Site $site, string $setup, array $snippets, int $rounds = 15): array
    {
        $code = "<?php function measure() { $setup\n for (\$round = 0; \$round <= $rounds; \$round++) {\n";
        foreach ($snippets as $name => $snippet) {
            $body = str_repeat("$snippet[1]; " . ( str_contains($snippet[1], '$i') ? '++$i; ' : '' ), 10);
            $code .=
                ( $snippet[2] ?? '' )
                . "; \$i = 0; \$start = hrtime(true); for (\$n = $snippet[0] / 10; \$n > 0; --\$n) { $body }
                \$round && \$times['$name'][] = (hrtime(true) - \$start) / 1e9 / $snippet[0];\n";
        }
        $code .= '} return $times; } echo "\0result\0", serialize(measure());';
        $times = $site->php([$site->write('loop.php', $code)])->result(900);
        return $site->log() === '' ? array_map(Table::median(...), $times) : throw new \RuntimeException($site->log());
    }

    /** A site on MariaDB that has the peers' extensions too. */
    public static function site(array $settings = []): Site
    {
        $site = new Site($settings + ['apc.enable_cli' => 1, 'testing' => 0], MysqlServer::shared()->create());
        $site->extensions = ['apcu', 'igbinary', 'redis', 'mysqlnd', 'pdo_mysql'];
        return $site;
    }

    /** Code that sets `$pdo`. */
    public static function pdo(Site $site): string
    {
        $dsn = 'mysql:host=127.0.0.1;port=' . MysqlServer::shared()->port . ";dbname={$site->database->name}";
        return "\$pdo = new PDO('$dsn', '{$site->database->name}', 's3cret@');";
    }

    /** Starts Redis, and returns its socket. */
    public static function redis(): string
    {
        $socket = Machine::folder('redis') . '/socket';
        new Process(['redis-server', '--port', '0', '--unixsocket', $socket, '--unixsocketperm', '777', '--save', '']);
        Machine::waitFor('Redis', fn() => file_exists($socket));
        return $socket;
    }
}
