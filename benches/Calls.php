<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\RedisServer;
use Tests\Support\Site;

/** The cost of one call. */
final class Calls
{
    public const SETTINGS = ['expiry_hosts' => 'example.org', 'trusted_proxies' => '10.0.0.0/8'];

    /** What Tally's snippets need. */
    public const SETUP = <<<'PHP'
        $key = '/news/2026/tally';
        $url = 'https://example.org/courses/fees.html';
        $keys = array_map(fn ($n) => "login:192.0.2.$n", range(0, 63));
        tally_allow('full', 1, 9999);
        $direct = ['REMOTE_ADDR' => '203.0.113.9'];
        $proxied = ['REMOTE_ADDR' => '10.0.0.5', 'HTTP_X_FORWARDED_FOR' => '203.0.113.9'];
        $agent = 'Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0';
        $view = fn ($n) => tally_view('/seen', ['REMOTE_ADDR' => long2ip($n >> 1), 'HTTP_USER_AGENT' => $agent]);
        array_map($view, range(0, 1999));
        PHP;

    /** What the peers' snippets need besides, given `$pdoArguments`, `$redisSocket` and `$lockFolder`. */
    private const SETUP_OF_PEERS = <<<'PHP'
        $pdo = new PDO(...$pdoArguments);
        $pdo->exec('CREATE TABLE original (uid integer, cevent varchar(8) not null, alimit integer, period integer,
            t1 integer, t2 integer, t3 integer, t4 integer, t5 integer, PRIMARY KEY (uid, cevent))');
        $pdo->exec('CREATE TABLE pages (url VARCHAR(255) PRIMARY KEY, owner TEXT, expirydate DATE, message TEXT)');
        $clock = 1;

        $redis = new Redis();
        $redis->connect($redisSocket);
        $slidingLog = $redis->script('load', '
            redis.call("zremrangebyscore", KEYS[1], 0, ARGV[1] - 60)
            if redis.call("zcard", KEYS[1]) >= tonumber(ARGV[2]) then return 0 end
            redis.call("zadd", KEYS[1], ARGV[1], ARGV[1])
            redis.call("expire", KEYS[1], 60)
            return 1');

        foreach (['RateLimiter', 'Cache', 'Lock'] as $component) {
            require "/usr/share/php/Symfony/Component/$component/autoload.php";
        }
        $symfony = new Symfony\Component\RateLimiter\RateLimiterFactory(
            ['id' => 'k', 'policy' => 'sliding_window', 'limit' => 10000, 'interval' => '60 seconds'],
            new Symfony\Component\RateLimiter\Storage\CacheStorage(new Symfony\Component\Cache\Adapter\ApcuAdapter()),
            new Symfony\Component\Lock\LockFactory(new Symfony\Component\Lock\Store\FlockStore($lockFolder))
        );
        PHP;

    /** The original's three functions for a counted event, each of which is one statement. */
    private const ORIGINAL_EVENT = <<<'PHP'
        $pdo->exec("INSERT IGNORE INTO original VALUES (1, 'ADM_MSG', 2, 86400, 0, 0, 0, 0, 0)");
        $pdo->query("SELECT * FROM original WHERE uid = 1 AND cevent = 'ADM_MSG'")->fetch();
        ++$clock;
        $pdo->exec("UPDATE original SET t5 = t4, t4 = t3, t3 = t2, t2 = t1, t1 = $clock
            WHERE uid = 1 AND cevent = 'ADM_MSG'")
        PHP;

    private const FIXED_WINDOW = <<<'PHP'
        $slot = $key . ':' . intdiv(time(), 60);
        apcu_add($slot, 0, 60);
        $ok = apcu_inc($slot) <= 10000
        PHP;

    /** The names of the rows, which are also those of Tally's snippets. */
    private const LAZY = '`lazyRecordHit()`';
    private const METHOD = '`SiteStatCounter::lazyRecordHit()`';
    private const HIT = '`tally_hit($key)`';
    private const EVENT = 'Init, LimitReached and Shift';
    private const ALLOWING = '`tally_allow`, allowing';
    private const REFUSING = '`tally_allow`, refusing';
    private const MEMBER = '`tally_member_hit`';
    private const EXPIRY = 'a repeat `tally_expiry_hit`';
    private const MANY_KEYS = '`tally_allow`, allowing 64 keys in turn';
    private const VERDICT = '`tally_limit`';
    private const BUCKET = '`tally_bucket`';
    private const NAMED = '`$limit->attempt($key)`';
    private const BANNING = '`$limit->attempt($key)`, with bans';
    private const READ = '`tally_hits($key)`, cached';

    /** @return array<string, Snippet> */
    public static function snippetsOfTally(): array
    {
        $event = 'InitCEvent(1, "ADM_MSG", 2, 86400); CEventLimitReached(1, "ADM_MSG"); ShiftCEvent(1, "ADM_MSG")';
        $resetAll = 'array_map("tally_limit_reset", $keys)';
        return [
            self::LAZY => new Snippet(500_000, 'lazyRecordHit()'),
            self::METHOD => new Snippet(500_000, 'SiteStatCounter::lazyRecordHit()'),
            self::HIT => new Snippet(500_000, 'tally_hit($key)'),
            self::EVENT => new Snippet(200_000, $event),
            self::ALLOWING => new Snippet(10_000, 'tally_allow($key, 10000, 60)', 'tally_limit_reset($key)'),
            self::MANY_KEYS => new Snippet(200_000, 'tally_allow($keys[$i & 63], 10000, 60)', $resetAll),
            self::REFUSING => new Snippet(500_000, 'tally_allow("full", 1, 9999)'),
            self::VERDICT => new Snippet(200_000, 'tally_limit("full", 1, 9999)'),
            self::BUCKET => new Snippet(200_000, 'tally_bucket($key, 1000000000, 1e9)'),
            self::MEMBER => new Snippet(500_000, 'tally_member_hit(23)'),
            self::EXPIRY => new Snippet(200_000, 'tally_expiry_hit($url, "15/6/03", "ann@example.org", "Fees")'),
            self::READ => new Snippet(20_000, 'tally_hits($key)'),
            ...self::snippetsOfNamedLimits()
        ];
    }

    /** @return array<string, Snippet> Those that are compared only with another build. */
    public static function snippetsWithNoPeer(): array
    {
        return [
            '`tally_client`' => new Snippet(10_000, 'tally_client($direct)'),
            'the same, behind a proxy' => new Snippet(10_000, 'tally_client($proxied)'),
            '`tally_visitors($key)`, cached' => new Snippet(10_000, 'tally_visitors("/seen")'),
            '`tally_top(10)`, cached' => new Snippet(1000, 'tally_top(10)'),
            '`tally_is_bot`' => new Snippet(1000, 'tally_is_bot($agent)'),
            '`tally_notify`, held back' => new Snippet(1000, 'tally_notify("k", 1, 9999, "ann@example.org", "Full")')
        ];
    }

    /** @return array<string, Snippet> */
    private static function snippetsOfNamedLimits(): array
    {
        $attempt = fn(string $bans): Snippet => new Snippet(
            10_000,
            '$limit->attempt($key)',
            beforeEachRound: "\$limit = new Tally\\Limit('api', 10000, 60, $bans); \$limit->reset(\$key)"
        );
        return [self::NAMED => $attempt('[]'), self::BANNING => $attempt('[900, 3600]')];
    }

    /** @return array<string, Snippet> */
    private static function snippetsOfPeers(): array
    {
        $insertPage = "INSERT IGNORE INTO pages VALUES ('\$url', 'ann@example.org', '2003-06-15', 'Fees')";
        return [
            'floor' => new Snippet(500_000, 'pi()'),
            'apcu' => new Snippet(500_000, 'apcu_inc("hits")'),
            'redis' => new Snippet(2000, '$redis->incr("hits")'),
            'original' => new Snippet(100, self::ORIGINAL_EVENT),
            'window' => new Snippet(200_000, self::FIXED_WINDOW),
            'symfony' => new Snippet(1000, '$symfony->create($key)->consume()'),
            'lua' => new Snippet(1000, '$redis->evalSha($slidingLog, [$key, microtime(true), 10000], 1)'),
            'apcu member' => new Snippet(200_000, '$id = 23; apcu_inc("hits:$id"); apcu_store("seen:$id", time())'),
            'insert' => new Snippet(1000, "\$pdo->exec(\"$insertPage\")")
        ];
    }

    public static function besidePeers(): void
    {
        $site = Peers::site(self::SETTINGS);
        $given = [
            'pdoArguments' => Peers::pdoArguments($site),
            'redisSocket' => (new RedisServer(isRedis: true))->socket,
            'lockFolder' => $site->folder
        ];
        $setup = 'extract(' . var_export($given, true) . ');' . self::SETUP . self::SETUP_OF_PEERS;
        $snippets = self::snippetsOfTally() + self::snippetsOfPeers();
        $seconds = Loop::medians($site, $setup, $snippets);

        $compare = function (string $ours, string $theirs, string $peer, ?float $target) use ($seconds): void {
            Table::faster($ours, $seconds[$ours], $peer, $seconds[$theirs], $target);
        };
        $compare(self::LAZY, 'apcu', '`apcu_inc`', target: 5.5);
        $compare(self::METHOD, 'apcu', '`apcu_inc`', target: 4);
        $compare(self::HIT, 'apcu', '`apcu_inc`', target: 3.5);
        $compare(self::HIT, 'redis', 'Redis `INCR`', target: null);
        $compare(self::EVENT, 'original', 'the original on MariaDB', target: 2000);
        foreach ([self::ALLOWING, self::REFUSING] as $limit) {
            $compare($limit, 'window', 'an APCu fixed window', target: 10);
            $compare($limit, 'symfony', 'Symfony with a lock', target: 400);
            $compare($limit, 'lua', 'a Redis Lua log', target: 400);
        }
        $compare(self::NAMED, 'window', 'an APCu fixed window', target: 4);
        $compare(self::NAMED, 'symfony', 'Symfony with a lock', target: 200);
        $compare(self::BANNING, 'window', 'an APCu fixed window', target: 4);
        $compare(self::MEMBER, 'apcu member', "APCu's increment and store", target: 12);
        $compare(self::EXPIRY, 'insert', '`INSERT IGNORE`', target: 100);
        foreach ([self::MANY_KEYS, self::VERDICT, self::BUCKET] as $withoutAPeer) {
            Table::row($withoutAPeer, Table::time($seconds[$withoutAPeer]));
        }
        self::twoProcesses($site);
        Table::faster('the floor: `pi()`, which does no work', $seconds['floor'], '`apcu_inc`', $seconds['apcu'], null);
    }

    /** APCu is shared only with children, so the second process is a fork. */
    private static function twoProcesses(Site $site): void
    {
        $laps = 50_000;
        $inBoth = fn(string $call): Snippet => new Snippet(10, <<<PHP
            \$child = pcntl_fork();
            for (\$lap = 0; \$lap < $laps; ++\$lap) {
                $call; $call; $call; $call; $call;
            }
            if (\$child === 0) {
                // An ordinary exit would run PHP's shutdown, and be timed.
                posix_kill(getmypid(), SIGKILL);
            }
            pcntl_waitpid(\$child, \$status)
            PHP);
        $snippets = ['ours' => $inBoth('tally_hit("hot")'), 'apcu' => $inBoth('apcu_inc("hot")')];
        $seconds = Loop::medians($site, '', $snippets, rounds: 5);
        $calls = 2 * 5 * $laps;
        $ours = $seconds['ours'] / $calls;
        Table::faster('two processes on one key', $ours, '`apcu_inc`', $seconds['apcu'] / $calls, target: 3);
    }
}
