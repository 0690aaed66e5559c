<?php

namespace Tests\Frameworks;

use Tests\Support\Authority;
use Tests\Support\Browser;
use Tests\Support\Database;
use Tests\Support\Frameworks;
use Tests\Support\Laravel;
use Tests\Support\Machine;
use Tests\Support\MysqlServer;
use Tests\Support\PostgresServer;
use Tests\Support\RedisServer;
use Tests\Support\Site;
use Tests\Support\SmtpServer;
use Tests\Support\TestCase;
use Tests\Support\ValkeyCluster;
use Tests\Support\WebServer;

/** What the provider tells Tally of the application. */
final class LaravelSettingsTest extends TestCase
{
    private Laravel $app;

    protected function setUp(): void
    {
        parent::setUp();
        $this->app = new Laravel(Site::bare()->for(MysqlServer::shared()->create()));
    }

    private function connect(array $connection): void
    {
        $this->app->configure('database', ['default' => 'own', 'connections' => ['own' => $connection]]);
    }

    private function changeApp(array $changes): void
    {
        rename("{$this->app->folder}/config/app.php", "{$this->app->folder}/app.php");
        $code = '<?php return ' . var_export($changes, true) . " + require __DIR__ . '/../app.php';";
        file_put_contents("{$this->app->folder}/config/app.php", $code);
    }

    public function testArtisanRunsTheCommandWithTheApplicationsDatabaseAndMailServer(): void
    {
        $smtp = new SmtpServer();
        $database = $this->app->site->database;
        $this->connect(['driver' => 'mysql', 'url' => $database->url, 'prefix' => 'shop_']);
        $this->app->configure('mail', [
            'default' => 'safe',
            'from' => ['address' => 'shop@example.org'],
            'mailers' => [
                'safe' => ['transport' => 'failover', 'mailers' => ['log', 'smtp']],
                'smtp' => ['transport' => 'smtp', 'host' => '127.0.0.1', 'port' => $smtp->port],
            ],
        ]);
        $this->app->configure('tally', ['settings' => ['auto_flush' => 90, 'alert_email' => null]]);
        $this->app->serve()->body('/page', ['User-Agent: ' . Browser::PERSON]);

        $this->assertSame('', $this->assertExit(0, $this->app->artisan('tally', 'flush', '--quiet'))->output());
        $this->assertSame(1, $database->number('SELECT SUM(count) FROM shop_tally_hits'));
        $status = $this->app->artisan('--env', 'production', 'tally', '--no-ansi', 'status', '--json')->json();
        $this->assertSame(90, $status['flush']['automatic']);
        $this->assertStringStartsWith('the-shop-', $status['site']);
        $this->assertHas('/page', $this->app->artisan('tally', 'top', '--prefix', '/', '-n')->output());
        $this->assertHas('did you mean status', $this->assertExit(64, $this->app->artisan('tally', 'stats'))->errors());
        $this->assertHas('flush', $this->assertExit(0, $this->app->artisan('tally', '--help'))->output());

        $this->assertExit(0, $this->app->artisan('tally', 'notify', 'ann@example.org'));
        $this->assertExit(0, $this->app->site->command('notify', 'ann@example.org'));
        $this->assertSame(['shop@example.org', 'shop@example.org'], array_column($smtp->mails(), 'from'));
        $this->assertSame('', $this->app->site->log());
    }

    private function useRedis(array $redis): void
    {
        $database = ['driver' => 'mysql', 'url' => $this->app->site->database->url];
        $config = ['default' => 'own', 'connections' => ['own' => $database], 'redis' => $redis];
        $this->app->configure('database', $config);
    }

    public function testTheLimitersRedisIsReachedAsLaravelReachesItAndKeepsApplicationsApart(): void
    {
        $authority = new Authority();
        $server = RedisServer::withTls(...$authority->issue('localhost', 'subjectAltName=DNS:localhost'));
        $server->client()->acl('SETUSER', 'default', '>' . RedisServer::PASSWORD, 'resetkeys', '~shop:*');
        $this->app->useCache('redis');
        $this->useRedis([
            'options' => ['prefix' => 'shop:'],
            'default' => [
                'url' => 'rediss://:' . rawurlencode(RedisServer::PASSWORD) . "@localhost:$server->tlsPort/3",
                'context' => ['stream' => ['cafile' => $authority->certificate]],
            ],
        ]);
        $visit = static fn() => [App\Visit::statuses(2, '/own'), tally_allow('k', 1, 60)];
        $this->assertSame([[200, 420], true], $this->app->run($visit));
        $this->assertSame([[420, 420], false], $this->app->on($this->anotherHost())->run($visit));
        $other = $this->app->on($this->anotherHost());
        $other->site->environment['APP_KEY'] = str_repeat('o', 32);
        $this->assertSame([[200, 420], true], $other->run($visit));

        $client = new \Redis();
        $client->connect($server->socket);
        $client->auth(RedisServer::PASSWORD);
        $client->select(3);
        $this->assertNotEmpty($client->keys('*'));
        $this->assertSame([], preg_grep('/^shop:tally:\w{12}:/', $client->keys('*'), PREG_GREP_INVERT));
        $this->assertSame('', $this->app->site->log());
    }

    public function testTheLimitersRedisMayBeACluster(): void
    {
        $cluster = new ValkeyCluster();
        $this->app->useCache('redis');
        $this->useRedis(['clusters' => ['default' => [['host' => '127.0.0.1', 'port' => $cluster->nodes[0]->port]]]]);
        $visit = static fn() => array_map(fn($user) => App\Visit::statuses(6, '/ten', user: "$user"), range(1, 9));
        $this->assertSame(array_fill(0, 9, [200, 200, 200, 200, 200, 200]), $this->app->run($visit));
        $elsewhere = $this->app->on($this->anotherHost());
        $this->assertSame(array_fill(0, 9, [200, 200, 200, 200, 429, 429]), $elsewhere->run($visit));
        $keys = array_merge(...array_map(fn($node) => $node->keys(), $cluster->nodes));
        $this->assertSame([], preg_grep('/^tally:/', $keys, PREG_GREP_INVERT));
        $this->assertSame('', $this->app->site->log());
    }

    private function anotherHost(): Site
    {
        $host = Site::bare()->for($this->app->site->database);
        $host->settings = $this->app->site->settings;
        $host->environment = $this->app->site->environment;
        $host->extensions = $this->app->site->extensions;
        return $host;
    }

    public function testOnlyTheRedisOfTallysThrottleIsHandedOver(): void
    {
        $this->app->useCache('redis');
        $isShared = function (array $config, array $environment = []): bool {
            $app = $this->app->on(clone $this->app->site)->configure('tally', $config);
            $app->site->environment = $environment + $app->site->environment;
            return $app->run(static fn() => tally_admin('limits_reach')['is_cluster']);
        };
        $this->assertTrue($isShared(['settings' => ['cluster_store' => null]]));
        $this->assertFalse($isShared(['settings' => ['cluster_store' => '']]));
        $this->assertFalse($isShared(['throttle' => false]));
        $this->assertFalse($isShared(['throttle' => 'always']));
        $this->assertFalse($isShared([], ['CACHE_DRIVER' => 'file']));
        $this->assertFalse($isShared([], ['APP_ENV' => 'testing']));
    }

    public function testEachWayToWriteARedisBecomesAUrlOrIsLeftToLaravel(): void
    {
        $stock = ['url' => null, 'host' => 'a', 'username' => null, 'password' => null, 'port' => '6379'];
        $login = ['username' => 'ann', 'password' => 'p@:/ %41'];
        $nodes = [['host' => 'a', 'port' => 7000, 'database' => 1], ['url' => 'tls://b:7001']];
        $predis = ['client' => 'predis'];
        $cases = [
            ['redis://a:6379/1?prefix=', ['default' => ['database' => '1'] + $stock]],
            ['redis://ann:p%40%3A%2F%20%2541@a:6379/0?prefix=', ['default' => $login + $stock]],
            ['redis://a:6379/0?prefix=', ['default' => ['username' => 'ann'] + $stock]],
            ['redis://ann:pw@[::1]:6379/0?prefix=', ['default' => ['host' => '::1', 'password' => ['ann', 'pw']]]],
            ['redis://:007@b:1/2?prefix=', ['default' => ['url' => 'redis://:007@b:1?database=2'] + $stock]],
            ['redis://localhost/0?socket=%2Fs&prefix=', ['default' => ['host' => '/s', 'port' => 0]]],
            ['rediss://a:6379/0?prefix=own', ['default' => ['host' => 'tls://a', 'prefix' => 'own']]],
            [
                'rediss://ann:pw@a:6379/0?ssl-mode=required&prefix=',
                ['default' => ['context' => ['auth' => ['ann', 'pw'], 'stream' => ['verify_peer' => false]]] + $stock],
            ],
            [
                'rediss://:pw@a:7000,b:7001/0?prefix=%7Bs%7D',
                ['clusters' => ['default' => $nodes, 'options' => ['password' => 'pw', 'prefix' => '{s}']]],
            ],
            ['redis://localhost/0?socket=%2Fs&prefix=', ['default' => ['scheme' => 'unix', 'path' => '/s']] + $predis],
            [
                'rediss://:pw@a:6379/0?ssl-ca=%2Fca&prefix=',
                [
                    'default' => ['scheme' => 'tls', 'ssl' => ['cafile' => '/ca']] + $stock,
                    'options' => ['cluster' => 'redis', 'parameters' => ['password' => 'pw']],
                ] + $predis,
            ],
            [
                'rediss://a:7000,b:7001/0?prefix=',
                ['clusters' => ['default' => $nodes], 'options' => ['cluster' => 'redis']] + $predis,
            ],
            [null, ['clusters' => ['default' => $nodes]] + $predis],
            [null, ['default' => ['tcp://a:26379', 'options' => ['replication' => 'sentinel']]] + $predis],
            [null, ['client' => 'phpredis-sentinel', 'default' => $stock]],
            [null, ['default' => ['context' => ['stream' => ['peer_fingerprint' => 'ab']]] + $stock]],
            [null, ['default' => ['url' => 'redis://:pw@:a'] + $stock]],
            [null, ['another' => $stock]],
        ];
        $configs = array_column($cases, 1);
        $urls = $this->app->run(static fn() => array_map(function ($redis) {
            config(['cache.limiter' => 'redis', 'database.redis' => $redis]);
            $connection = Tally\Laravel\LimitersRedis::find(app('config'), '13.0')?->connection;
            return $connection?->redis->url($connection->prefixes[0]);
        }, $configs));
        $this->assertSame(array_column($cases, 0), $urls);
    }

    public function testTallyBelievesTheProxiesThatLaravelDoes(): void
    {
        $web = $this->app->serve();
        $client = function (mixed $proxies) use ($web): string {
            $class = 'Illuminate\Http\Middleware\TrustProxies';
            $value = var_export($proxies, true);
            $code = "<?php app()->resolving('$class', fn(\$it) => (fn() => \$this->proxies = $value)->call(\$it));";
            Frameworks::rewrite("{$this->app->folder}/config/proxies.php", "$code return [];");
            return $web->body('/client', ['X-Forwarded-For: 192.0.2.1, 203.0.113.9, 198.51.100.7']);
        };
        $this->assertSame(
            ['198.51.100.7', '127.0.0.1', '203.0.113.9', '203.0.113.9', '198.51.100.7'],
            array_map($client, [null, '10.0.0.1', ['127.0.0.1', '198.51.100.0/24'], 'REMOTE_ADDR,198.51.100.7', '*'])
        );
    }

    public function testThePageLoadsNothingOfLaravelsForIt(): void
    {
        $list = $this->app->site->write('files', '');
        chmod($list, 0666);
        $write = "file_put_contents('$list', json_encode(get_included_files()))";
        $probe = "<?php register_shutdown_function(fn() => $write);";
        $this->app->site->settings['auto_prepend_file'] = $this->app->site->write('probe.php', $probe);
        $filesOf = function (bool $isSupplied) use ($list): array {
            $site = $this->app->site->with(['disable_functions' => $isSupplied ? '' : 'tally_configure']);
            $web = $this->app->on($site)->serve(1);
            $visit = function () use ($web, $list) {
                file_put_contents($list, '');
                $web->body('/plain');
                return Machine::waitFor('the list', fn() => json_decode(file_get_contents($list)));
            };
            $visit();
            return $visit();
        };
        $more = array_map(basename(...), array_diff($filesOf(true), $filesOf(false)));
        $this->assertEqualsCanonicalizing(['ApplicationSettings.php', 'Settings.php', 'Url.php'], $more);
    }

    public function testADatabaseThatTallyCannotUseIsNamedAndTheEmbeddedOneIsUsed(): void
    {
        $this->connect(['driver' => 'sqlsrv', 'host' => '127.0.0.1', 'password' => 's3cret']);
        $this->app->serve()->body('/page', ['User-Agent: ' . Browser::PERSON]);
        $this->assertExit(0, $this->app->site->command('flush'));
        $this->assertSame(1, Database::sqlite("{$this->app->site->folder}/lib/tally/default/tally.sqlite")->siteHits());
        foreach ([$this->app->site->command('check')->output(), $this->app->site->log()] as $told) {
            $this->assertHas('cannot use the application\'s database, "sqlsrv"', $told);
            $this->assertStringNotContainsString('s3cret', $told);
        }
    }

    public function testTheApplicationsTestsUseNeitherItsDatabaseNorItsStore(): void
    {
        $this->app->site->environment['APP_ENV'] = 'testing';
        $this->assertTrue($this->app->run(static fn() => tally_hit()));
        $this->assertSame([], $this->app->site->database->column("SHOW TABLES LIKE '%hits'"));
        $stores = array_map(basename(...), glob("{$this->app->site->folder}/lib/tally/*"));
        $this->assertMatchesRegularExpression('/^the-shop-tests-\w+$/', implode(' ', $stores));
    }

    public function testAReleaseThatTakesItsSqliteToAnotherFolderKeepsItsCounts(): void
    {
        $this->app->useCache('sqlite');
        $code = "<?php return ['default' => 'own', 'connections' => ['own' => "
            . "['driver' => 'sqlite', 'database' => storage_path('database.sqlite')]]];";
        file_put_contents("{$this->app->folder}/config/database.php", $code);
        $this->app->site->environment['CACHE_DRIVER'] = 'array';
        $web = $this->app->serve();
        $person = ['User-Agent: ' . Browser::PERSON];
        $web->body('/page', $person);
        array_map($web->get(...), ['/bare', '/bare']);

        $next = Machine::folder('release') . '/2';
        rename($this->app->folder, $next);
        $web = WebServer::application($this->app->site, "$next/public", $web);
        $this->assertSame(429, $web->get('/bare')['status']);
        $web->body('/page', $person);
        $this->assertSame('', $this->assertExit(0, $this->app->site->command('flush', '--all'))->errors());
        $this->assertSame(['/page' => 2], Database::sqlite("$next/storage/database.sqlite")->hitsByKey());
    }

    public function testAThrottleOutlivesTheMoveFromTheEmbeddedDatabase(): void
    {
        $this->app->site->run(static fn() => tally_hit('k'));
        $web = $this->app->serve();
        array_map($web->get(...), ['/bare', '/bare']);
        $this->assertExit(0, $this->app->artisan('tally', 'move'));
        $this->assertSame([429, ['k' => 1]], [$web->get('/bare')['status'], $this->app->site->database->hitsByKey()]);
    }

    public static function drivers(): array
    {
        return [['mysql'], ['pgsql'], ['sqlite']];
    }

    /** @dataProvider drivers */
    public function testTheMiddlewareWritesLastSeenAsEloquentReadsIt(string $driver): void
    {
        $this->app->site->extensions[] = 'pdo_pgsql';
        $file = "{$this->app->folder}/storage/database.sqlite";
        touch($file);
        chown($file, 'www-data');
        $this->connect(['prefix' => 'a_', 'driver' => $driver, 'charset' => 'utf8'] + match ($driver) {
            'mysql' => ['url' => $this->app->site->database->url],
            'pgsql' => ['url' => PostgresServer::shared()->create()->url],
            'sqlite' => ['database' => $file],
        });
        $this->changeApp(['timezone' => 'Asia/Tokyo']);
        $web = $this->app->serve();
        $this->assertSame(500, $web->get('/seen')['status']);
        $this->assertHas("set 'last_seen'", $this->app->site->log());

        $this->app->configure('tally', ['last_seen' => 'users.last_seen_at']);
        $this->app->run(static function () {
            \Illuminate\Support\Facades\Schema::create('users', function ($table) {
                $table->id();
                $table->timestamp('last_seen_at')->nullable();
            });
            app('db')->table('users')->insert([['id' => 7], ['id' => 8]]);
        });
        $start = time();
        $web->body('/seen');
        $web->body('/seen', ['X-User: 7']);
        $this->assertExit(0, $this->app->site->command('flush'));
        [$cells, $online, $seen] = $this->app->run(static fn() => [
            app('db')->table('users')->orderBy('id')->pluck('last_seen_at')->map(fn($at) => strtotime("$at"))->all(),
            tally_members_online(60),
            tally_member(7)['seen'],
        ]);
        $this->assertBetween($start, time(), $cells[0]);
        $this->assertSame([false, [7], $cells[0]], [$cells[1], $online, $seen]);
    }
}
