<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\Browser;
use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\RedisServer;
use Tests\Support\Site;
use Tests\Support\WebServer;

/** What Tally adds to a whole request under php-fpm. */
final class Requests
{
    /** As many as Laravel's provider gives. */
    private const SUPPLY = <<<'PHP'
        tally_configure([
            'site' => 'shop',
            'database' => 'mysql://shop:a-password-of-some-length@db.example.org:3306/shop',
            'table_prefix' => 'shop_',
            'smtp' => 'smtp://shop:another-password@mail.example.org:587',
            'mail_from' => 'shop@example.org',
            'timezone' => 'Europe/Oslo',
            'secret' => '7b1c1f0e5d9a4c3b8e2f6a7d0c4b9e1f7b1c1f0e5d9a4c3b8e2f6a7d0c4b9e1f',
            'trusted_proxies' => 'peer private',
            'proxy_header' => 'X-Forwarded-For',
        ]);
        PHP;
    private const PAGES = [
        'empty.php' => '<?php echo 1;',
        'hit.php' => '<?php lazyRecordHit(); echo 1;',
        'supplied.php' => '<?php ' . self::SUPPLY . ' lazyRecordHit(); echo 1;',
        'time-hit.php' => '<?php $start = hrtime(true); lazyRecordHit(); echo hrtime(true) - $start;',
        'time-supplied.php' => '<?php $start = hrtime(true); ' . self::SUPPLY
            . ' lazyRecordHit(); echo hrtime(true) - $start;',
        'person.php' => '<?php tally_view() || http_response_code(500); echo 1;',
        'limit.php' => '<?php (new Tally\Limit("api", 10000, 60))->attempt(tally_client()); echo 1;'
    ];
    private const OURS = '`lazyRecordHit`';

    public static function run(): void
    {
        $hit = self::costOf('hit.php', self::site(...));
        $empty = self::costOf('empty.php', self::site(...));
        $notLoaded = self::costOf('empty.php', self::siteWithoutTally(...));
        self::compare('a page with one hit', $hit, 'an empty page', $empty, instructionsUnder: 600);
        $view = self::costOf('person.php', self::site(...));
        self::compare('a page with a view', $view, 'an empty page', $empty, instructionsUnder: null);
        $limit = self::costOf('limit.php', self::site(...));
        self::compare('a page with a named limit', $limit, 'an empty page', $empty, instructionsUnder: 4000);
        self::compare('a page that never calls Tally', $empty, 'Tally not loaded', $notLoaded, instructionsUnder: 500);
        self::rates();
    }

    public static function configure(): void
    {
        $site = fn(): Site => self::site()->with(['database' => '', 'site' => '', 'auto_flush' => 0]);
        $web = WebServer::fpm($site(), self::PAGES, ['' => 'pm.max_children=1']);
        $times = [];
        for ($round = 0; $round < 20; $round++) {
            foreach (['time-hit.php', 'time-supplied.php'] as $page) {
                for ($n = 0; $n < 500; $n++) {
                    $times[$page][] = $web->body("/$page") / 1e9;
                }
            }
        }
        [$hit, $supplied] = array_values(array_map(Table::median(...), $times));
        Table::row(
            "`tally_configure` and a page's first hit",
            Table::time($supplied),
            beside: 'the hit alone, ' . Table::time($hit),
            result: '+' . Table::time($supplied - $hit),
            target: 'under 2 µs more',
            isMet: $supplied - $hit < 2e-6
        );
        $costs = [self::costOf('supplied.php', $site), self::costOf('hit.php', $site)];
        self::compare('that page', $costs[0], 'the hit alone', $costs[1], instructionsUnder: null);
    }

    private static function site(): Site
    {
        return Peers::site([
            'zend_extension' => 'opcache',
            'opcache.file_update_protection' => 0,
            'opcache.validate_timestamps' => 0,
            'auto_flush' => 60
        ]);
    }

    private static function siteWithoutTally(): Site
    {
        $site = self::site();
        $site->hasTally = false;
        return $site;
    }

    /** @return array{instructions: int, 'system calls': float} Of one request. */
    private static function costOf(string $page, callable $newSite): array
    {
        // Two lives of one worker, of different lengths, so that starting and ending cancel out.
        $short = self::instructionsInALife($newSite(), $page, requests: 500);
        $long = self::instructionsInALife($newSite(), $page, requests: 2500);
        return [
            'instructions' => intdiv($long - $short, 2500 - 500),
            'system calls' => self::systemCallsOfARequest($newSite(), $page)
        ];
    }

    private static function instructionsInALife(Site $site, string $page, int $requests): int
    {
        $callgrind = ['valgrind', '-q', '--tool=callgrind', "--callgrind-out-file=$site->folder/counts.%p"];
        $web = WebServer::fpm($site, self::PAGES, ['' => "pm.max_children=1\npm.max_requests=$requests"], $callgrind);
        [$worker] = Machine::waitFor('a worker', fn() => array_filter($web->workers()));
        self::request($web, $page, $requests);
        $total = Machine::waitFor('the count', function () use ($site, $worker): int {
            $counts = (string) @file_get_contents("$site->folder/counts.$worker");
            return preg_match('/^totals: (?<total>\d+)/m', $counts, $found) ? (int) $found['total'] : 0;
        });
        $web->php->stop();
        return $total;
    }

    private static function systemCallsOfARequest(Site $site, string $page): float
    {
        $web = WebServer::fpm($site, self::PAGES, ['' => 'pm.max_children=1']);
        self::request($web, $page, times: 100);
        [$worker] = $web->workers();
        $trace = new Process(['strace', '-o', "$site->folder/trace", '-p', (string) $worker]);
        Machine::waitFor('strace', $trace->errors(...));
        $requests = 5000;
        self::request($web, $page, $requests);
        $trace->stop();
        return count(file("$site->folder/trace")) / $requests;
    }

    private static function request(WebServer $web, string $page, int $times): void
    {
        for ($n = 0; $n < $times; $n++) {
            $web->body("/$page", ['User-Agent: ' . Browser::PERSON]);
        }
    }

    private static function compare(
        string $measure,
        array $ours,
        string $peer,
        array $theirs,
        ?int $instructionsUnder
    ): void {
        $more = $ours['instructions'] - $theirs['instructions'];
        Table::row(
            "$measure, instructions",
            number_format($ours['instructions']),
            beside: "$peer, " . number_format($theirs['instructions']),
            result: sprintf('%+d', $more),
            target: $instructionsUnder === null ? '' : 'under ' . number_format($instructionsUnder) . ' more',
            isMet: $more < ($instructionsUnder ?? INF)
        );
        $more = $ours['system calls'] - $theirs['system calls'];
        Table::row(
            "$measure, system calls",
            sprintf('%.3f', $ours['system calls']),
            beside: sprintf('%s, %.3f', $peer, $theirs['system calls']),
            result: sprintf('%+.3f', $more),
            target: 'none more',
            // Less than this is work that is done by the clock, and not for each request.
            isMet: $more < 0.01
        );
    }

    private static function rates(): void
    {
        $site = self::site();
        $counters = self::counters($site);
        $fileOf = fn(string $name): string => md5($name) . '.php';
        $pages = [];
        foreach ($counters as $name => $code) {
            $pages[$fileOf($name)] = "<?php $code echo 1;";
        }
        $web = WebServer::fpm($site, $pages);

        $rounds = [];
        for ($round = 0; $round < 5; $round++) {
            foreach (array_keys($counters) as $name) {
                $rounds[$name][] = self::requestsASecond($web, $fileOf($name));
            }
        }
        $rates = array_map(Table::median(...), $rounds);
        $ours = $rates[self::OURS];
        unset($rates[self::OURS]);
        foreach ($rates as $name => $rate) {
            Table::row(
                'requests a second',
                number_format($ours),
                beside: "$name, " . number_format($rate),
                result: sprintf('%.2f× as many', $ours / $rate)
            );
        }
    }

    /** @return array<string, string> The code by which a page counts its hit, for each way of doing so. */
    private static function counters(Site $site): array
    {
        $site->database->pdo()->exec('CREATE TABLE counter (id INT PRIMARY KEY, hits INT)');
        [$dsn, $user, $password] = Peers::pdoArguments($site);
        $redisSocket = (new RedisServer(isRedis: true))->socket;
        return [
            'no counter' => '',
            self::OURS => 'lazyRecordHit();',
            '`apcu_inc`' => 'apcu_inc("hits");',
            '`apcu_inc` with `date()`' => 'apcu_inc("hits" . date("Ymd"));',
            'Redis' => <<<PHP
                \$redis = new Redis();
                \$redis->pconnect('$redisSocket');
                \$redis->incr('hits');
                PHP,
            'MariaDB' => <<<PHP
                \$pdo = new PDO('$dsn', '$user', '$password', [PDO::ATTR_PERSISTENT => true]);
                \$pdo->exec('INSERT INTO counter VALUES (1, 1) ON DUPLICATE KEY UPDATE hits = hits + 1');
                PHP
        ];
    }

    public static function requestsASecond(WebServer $web, string $page): int
    {
        $agent = 'User-Agent: ' . Browser::PERSON;
        $report = Process::run(['wrk', '-t1', '-c8', '-d2s', '-H', $agent, "http://127.0.0.1:$web->port/$page"]);
        if (str_contains($report, 'Non-2xx') || !preg_match('/Requests.sec:\s+(?<rate>\d+)/', $report, $found)) {
            throw new \RuntimeException($report);
        }
        return (int) $found['rate'];
    }
}
