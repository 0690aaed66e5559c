<?php

namespace Tests\Frameworks;

use Tests\Support\MysqlServer;
use Tests\Support\Process;
use Tests\Support\RedisServer;
use Tests\Support\Site;
use Tests\Support\SmtpServer;
use Tests\Support\Symfony;
use Tests\Support\TestCase;

/** What the bundle tells Tally of the application. */
final class SymfonySettingsTest extends TestCase
{
    private function console(Site $site, string ...$words): Process
    {
        $code = '<?php (new Symfony\Bundle\FrameworkBundle\Console\Application(kernel()))->run();';
        $process = $site->php([$site->write('console.php', $code), ...$words]);
        $process->wait();
        return $process;
    }

    public function testTheConsoleRunsTheCommandWithTheApplicationsDatabaseAndMailServer(): void
    {
        $smtp = new SmtpServer();
        $database = MysqlServer::shared()->create();
        $site = Symfony::install(
            Site::bare(),
            "framework: {mailer: {dsn: '%env(MAILER_DSN)%', headers: {From: 'Shop <shop@example.org>'}}}",
            "tally: {auto_flush: 90, table_prefix: '%env(PREFIX)%'}"
        );
        $site->environment = [
            'DATABASE_URL' => "$database->url?serverVersion=10.11.2-MariaDB&charset=utf8mb4",
            'MAILER_DSN' => "failover(ses+api://key:secret@default $smtp->url)",
            'PREFIX' => 'shop_',
        ];
        $site->run(static fn() => kernel() && tally_hit('k'));
        $this->assertSame(1, $database->number('SELECT SUM(count) FROM shop_tally_hits'));

        $status = $this->assertExit(0, $this->console($site, 'tally', '-e', 'tally', 'status', '--json'))->json();
        $this->assertSame(90, $status['flush']['automatic']);
        $this->assertStringStartsWith("$database->name-", $status['site']);
        $this->assertExit(0, $this->console($site, 'tally', 'notify', 'ann@example.org'));
        $this->assertSame(['Shop <shop@example.org>'], array_column($smtp->mails(), 'from'));

        unset($site->environment['MAILER_DSN']);
        $this->assertHas('k', $this->assertExit(0, $this->console($site, 'tally', 'top'))->output());
        $this->assertSame('', preg_replace('/.*\[(info|debug)].*\n/', '', $site->log()));
    }

    /** Debian has no DoctrineBundle. These are the services as that defines them. */
    public function testDoctrinesConnectionWinsAndItsMigrationsSeeNoTableOfTallys(): void
    {
        $database = MysqlServer::shared()->create();
        $login = "user: $database->name, password: '%env(PASSWORD)%', dbname: $database->name";
        $primary = "{host: 127.0.0.1, port: " . MysqlServer::shared()->port . ", $login}";
        $site = Symfony::install(Site::bare(), <<<YAML
            services:
                database_connection: {alias: doctrine.dbal.default_connection, public: true}
                doctrine.dbal.default_connection:
                    class: ArrayObject
                    arguments: [{driver: pdo_mysql, primary: $primary, replica: {one: {host: elsewhere}}}]
            YAML);
        $site->environment = ['PASSWORD' => 's3cret@', 'DATABASE_URL' => $this->deadDatabase()];
        $site->run(static fn() => kernel() && tally_hit());
        $this->assertSame(1, $database->siteHits());

        $site->environment['TALLY_TABLE_PREFIX'] = 'app_';
        preg_match_all('/CREATE TABLE IF NOT EXISTS `(.+?)`/', $site->command('schema')->output(), $created);
        $this->assertGreaterThan(10, count($created[1]));
        $own = ['users', 'tally_sheets', 'app_site_hits_archive'];
        $all = [...$own, ...$created[1], 'public.app_tally_hits'];
        $this->assertSame($own, $site->run(static fn() => array_filter($all, new \Tally\Symfony\SchemaFilter(''))));
    }

    public function testTheLimitersRedisIsHandedOverUnlessTheyHaveSeveral(): void
    {
        $redis = RedisServer::withPassword();
        $dsn = 'redis://' . rawurlencode(RedisServer::PASSWORD) . "@127.0.0.1:$redis->port";
        $cache = fn(string $dsn, string $adapter = 'redis') => "framework: {cache: {app: cache.adapter.$adapter, "
            . "default_redis_provider: '$dsn'}}";
        $site = Symfony::install($this->site(), $cache('%env(REDIS_URL)%', 'redis_tag_aware'));
        $allow = static fn() => kernel() && tally_allow('k', 1, 60);
        $this->assertTrue($site->run($allow), 'with no such variable');
        $site->environment['REDIS_URL'] = "$dsn/2";
        $this->assertSame([true, false, false], array_map(fn($host) => $host->run($allow), Symfony::hosts($site)));
        $this->assertNotEmpty($redis->keys(2));

        $written = $cache(str_replace('%', '%%', "$dsn/2"));
        $other = Symfony::install($this->site(), $written, 'framework: {secret: other}');
        $this->assertSame([true, false, false], array_map(fn($host) => $host->run($allow), Symfony::hosts($other)));

        $isShared = static fn() => kernel() && tally_admin('limits_reach')['is_cluster'];
        $this->assertFalse(Symfony::install(
            $this->site(),
            $written,
            "framework: {cache: {pools: {own: {adapter: cache.adapter.redis, provider: 'redis://$redis->socket'}}}}",
            'framework: {rate_limiter: {a: {policy: no_limit, limit: 1, lock_factory: ~, cache_pool: own}}}',
            'services: {limiter.a: {class: Tally\Symfony\LimiterFactory, arguments: [a, 1, 60]}}',
        )->run($isShared));
    }

    public function testAUrlWithoutADatabaseShowsNoPassword(): void
    {
        $site = Symfony::install(Site::bare());
        $site->environment['DATABASE_URL'] = 'mysql://app:s3cret@127.0.0.1:1';
        $info = $site->run(static fn() => kernel() && ob_start() && phpinfo(INFO_MODULES) ? ob_get_clean() : '');
        $this->assertHas('names no database', $info);
        $this->assertStringNotContainsString('s3cret', $info);
    }

    public function testTallyBelievesTheProxiesAndTheHeaderThatSymfonyDoes(): void
    {
        $site = Symfony::install(
            Site::bare(),
            "framework: {trusted_proxies: '%env(PROXIES)%', trusted_headers: [forwarded]}"
        );
        $client = function (string $proxies) use ($site): string {
            $site->environment['PROXIES'] = $proxies;
            return $site->run(static fn() => kernel() ? tally_client([
                'REMOTE_ADDR' => '198.51.100.7',
                'HTTP_FORWARDED' => 'for=192.0.2.1, for=203.0.113.9',
                'HTTP_X_FORWARDED_FOR' => '192.0.2.99',
            ]) : '');
        };
        $this->assertSame(
            ['198.51.100.7', '203.0.113.9', '192.0.2.1'],
            array_map($client, ['10.0.0.0/8', '127.0.0.1,REMOTE_ADDR', '198.51.100.7, 203.0.113.0/24'])
        );
    }
}
