<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\MysqlServer;
use Tests\Support\Site;

/** The cost of one call. */
final class Calls
{
    private const REDIS_LOG =
        'redis.call("zremrangebyscore", KEYS[1], 0, ARGV[1] - 60) if redis.call("zcard",
            KEYS[1]) >= tonumber(ARGV[2]) then return 0 end '
            . 'redis.call("zadd", KEYS[1], ARGV[1], ARGV[1]) redis.call("expire", KEYS[1], 60) return 1';

    public static function calls(): void
    {
        $site = Loop::site(['expiry_hosts' => 'example.org']);
        $setup =
            Loop::pdo($site)
            . '
            $pdo->exec("CREATE TABLE original (uid integer, cevent varchar(8) not null, alimit integer, period integer,
                t1 integer, t2 integer, t3 integer, t4 integer, t5 integer, PRIMARY KEY (uid, cevent));
                CREATE TABLE pages (url VARCHAR(255) PRIMARY KEY, owner TEXT, expirydate DATE, message TEXT)");
            $redis = new Redis(); $redis->connect("'
            . Loop::redis()
            . '"); $script = $redis->script("load", \''
            . self::REDIS_LOG
            . '\');
            foreach (["RateLimiter", "Cache", "Lock"] as $part) {
                require "/usr/share/php/Symfony/Component/$part/autoload.php"; }
            $symfony = new Symfony\Component\RateLimiter\RateLimiterFactory(
                ["id" => "k", "policy" => "sliding_window", "limit" => 10000, "interval" => "60 seconds"],
                new Symfony\Component\RateLimiter\Storage\CacheStorage(new
                    Symfony\Component\Cache\Adapter\ApcuAdapter()),
                new Symfony\Component\Lock\LockFactory(new Symfony\Component\Lock\Store\FlockStore("'
            . $site->folder
            . '")));
            $clock = 1; $key = "/news/2026/tally"; $url = "https://example.org/courses/fees.html";
                tally_allow("full", 1, 9999);
            $keys = array_map(fn ($n) => "login:192.0.2.$n", range(0, 63));';
        $where = "WHERE uid = 1 AND cevent = 'ADM_MSG'";
        $t = Loop::time($site, $setup, [
            'apcu' => [500000, 'apcu_inc("hits")'],
            'lazy' => [500000, 'lazyRecordHit()'],
            'method' => [500000, 'SiteStatCounter::lazyRecordHit()'],
            'hit' => [500000, 'tally_hit($key)'],
            'incr' => [2000, '$redis->incr("hits")'],
            'events' => [
                200000,
                'InitCEvent(1, "ADM_MSG", 2, 86400); CEventLimitReached(1, "ADM_MSG"); ShiftCEvent(1, "ADM_MSG")'
            ],
            'original' => [
                100,
                "\$pdo->exec(\"INSERT IGNORE INTO original VALUES (1, 'ADM_MSG', 2, 86400, 0, 0, 0, 0, 0)\");
                \$pdo->query(\"SELECT * FROM original $where\")->fetch();
                \$pdo->exec('UPDATE original SET t5 = t4, t4 = t3, t3 = t2, t2 = t1, t1 = ' . ++\$clock . \" $where\")"
            ],
            'window' => [
                200000,
                '$slot = $key . ":" . intdiv(time(), 60); apcu_add($slot, 0, 60); $ok = apcu_inc($slot) <= 10000'
            ],
            'allow' => [10000,
                'tally_allow($key, 10000, 60)',
                'tally_limit_reset($key)'
            ],
            'many' => [200000, 'tally_allow($keys[$i & 63], 10000, 60)', 'array_map("tally_limit_reset", $keys)'],
            'refuse' => [500000, 'tally_allow("full", 1, 9999)'],
            'limit' => [200000, 'tally_limit("full", 1, 9999)'],
            'bucket' => [200000, 'tally_bucket($key, 1000000000, 1e9)'],
            'symfony' => [1000, '$symfony->create($key)->consume()'],
            'lua' => [1000, '$redis->evalSha($script, [$key, microtime(true), 10000], 1)'],
            'member' => [500000, 'tally_member_hit(23)'],
            'apcu member' => [200000, '$id = 23; apcu_inc("hits:$id"); apcu_store("seen:$id", time())'],
            'expiry' => [200000, 'tally_expiry_hit($url, "15/6/03", "ann@example.org", "Fees")'],
            'ignore' => [
                1000,
                '$pdo->exec("INSERT IGNORE INTO pages VALUES (\'$url\', \'ann@example.org\', \'2003-06-15\',
                    \'Fees\')")'
            ],
            'read' => [20000, 'tally_hits($key)']
        ]);
        Table::faster('`lazyRecordHit()`', $t['lazy'], '`apcu_inc`', $t['apcu'], 4);
        Table::faster('`SiteStatCounter::lazyRecordHit()`', $t['method'], '`apcu_inc`', $t['apcu'], 4);
        Table::faster('`tally_hit($key)`', $t['hit'], '`apcu_inc`', $t['apcu'], 3);
        Table::faster('`tally_hit($key)`', $t['hit'], 'Redis `INCR`', $t['incr']);
        Table::faster('Init, LimitReached and Shift', $t['events'], 'the original on MariaDB', $t['original'], 2000);
        foreach (['allow' => 'allowing', 'refuse' => 'refusing'] as $name => $how) {
            Table::faster("`tally_allow`, $how", $t[$name], 'an APCu fixed window', $t['window'], 8);
            Table::faster("`tally_allow`, $how", $t[$name], 'Symfony with a lock', $t['symfony'], 400);
            Table::faster("`tally_allow`, $how", $t[$name], 'a Redis Lua log', $t['lua'], 400);
        }
        Table::faster('`tally_member_hit`', $t['member'], "APCu's increment and store", $t['apcu member'], 8);
        Table::faster('a repeat `tally_expiry_hit`', $t['expiry'], '`INSERT IGNORE`', $t['ignore'], 100);
        Table::row('`tally_allow`, allowing 64 keys in turn', Table::time($t['many']));
        Table::row('`tally_limit`', Table::time($t['limit']));
        Table::row('`tally_bucket`', Table::time($t['bucket']));
        Table::row('`tally_hits($key)`, cached', Table::time($t['read']));
        self::twoProcesses($site);
    }

    /** APCu is shared only with children, so the second process is a fork. */
    private static function twoProcesses(Site $site): void
    {
        $together =
            fn(string $call): string => "\$child = pcntl_fork(); for (\$k = 0; \$k < 50000; ++\$k) { $call; $call;
                $call; $call; $call; }
            \$child ? pcntl_waitpid(\$child, \$status) : posix_kill(getmypid(), SIGKILL)";
        $t = Loop::time(
            $site,
            '',
            ['ours' => [10, $together('tally_hit("hot")')], 'apcu' => [10, $together('apcu_inc("hot")')]],
            5
        );
        Table::faster('two processes on one key', $t['ours'] / 500000, '`apcu_inc`', $t['apcu'] / 500000, 3);
    }

    public static function millionKeys(): void
    {
        $site = Loop::site(['apc.shm_size' => '512M', 'apc.entries_hint' => 2000000]);
        $setup = 'for ($n = 0; $n < 1000000; $n++) { tally_hit($key = sprintf("/page/%010d", $n)); apcu_inc($key); }
            mt_srand(1); for ($n = 0; $n < 1000000; $n++) { $keys[] = sprintf("/page/%010d", mt_rand(0, 999999)); }';
        $t = Loop::time(
            $site,
            $setup,
            ['ours' => [1000000, 'tally_hit($keys[$i])'], 'apcu' => [1000000, 'apcu_inc($keys[$i])']],
            7
        );
        Table::faster('`tally_hit` among 1,000,000 keys', $t['ours'], 'tuned APCu', $t['apcu'], 2);
        $bytes = filesize($site->store()) / 1e6;
        Table::row(
            'file size for each 16-byte key',
            round($bytes) . ' bytes',
            target: 'at most 100',
            isMet: $bytes <= 100
        );
        $first = Table::median(array_map(
            fn() => $site->run(static fn() => timed(fn() => tally_hit('/page/0000054321'))[1]),
            range(1, 21)
        ));
        Table::row(
            "a new process's first call on that store",
            Table::time($first),
            target: 'under 1 ms',
            isMet: $first < 0.001
        );
    }

    public static function cluster(): void
    {
        [$site, $server] = [Loop::site(), MysqlServer::shared()];
        $t = Loop::time($site, 'tally_allow("here", 1, 9999); tally_allow("there", 1, 9999, 1, true);', [
            'local' => [100000, 'tally_allow("here", 1, 9999, 1, false)'],
            'cluster' => [100000, 'tally_allow("there", 1, 9999, 1, true)'],
            'allowed' => [100, 'tally_allow("k$round.$i", 5, 60, 1, true)']
        ]);
        Table::atMost('a refusal in the cluster', $t['cluster'], 'a local refusal', $t['local'], 2);
        Table::row('an admission in the cluster', Table::time($t['allowed']));
        $cost = function (string $measure, \Closure $work, string $target = '') use ($site, $server): void {
            $before = $server->count('Questions');
            $seconds = ( new Site([], $site->database) )->run($work);
            $statements = $server->count('Questions') - $before - 1;
            Table::row(
                $measure,
                Table::time($seconds),
                '',
                "$statements statements",
                $target,
                $target === '' || $statements < 100
            );
        };
        $cost(
            '100,000 refused attempts',
            static fn() => timed(fn() => times(100000, fn() => tally_allow('there', 1, 9999, 1, true)))[1],
            'under 100'
        );
        $cost('an admission, with its connection', static fn() => tally_hit()
            ? timed(fn() => tally_allow('new', 5, 60, 1, true))[1]
            : 0);
        $flush = static fn() => tally_hit() && times(1000, fn($n) => tally_hit("k$n")) ? tally_flush()['seconds'] : 0;
        $site->run($flush);
        $cost("a host's flush of 1,000 keys", $flush);
    }
}
