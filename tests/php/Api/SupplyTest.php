<?php

namespace Tests\Api;

use Tally\Supply\Url;
use Tally\Symfony\RedisDsn;
use Tests\Support\Machine;
use Tests\Support\TestCase;

/**
 * The URLs that the integrations make of their applications' settings.
 *
 * @group quick
 */
final class SupplyTest extends TestCase
{
    protected function setUp(): void
    {
        parent::setUp();
        require_once Machine::ROOT . '/php/src/autoload.php';
    }

    public static function connections(): array
    {
        $login = ['database' => 'shop', 'username' => 'ann', 'password' => 'p@:/#?%41 &'];
        $mysql = ['driver' => 'mysql', 'host' => 'db', 'port' => '3306'] + $login;
        $pgsql = ['driver' => 'pgsql', 'port' => 5432, 'sslmode' => 'prefer', 'search_path' => 'public'] + $mysql;
        $ca = PHP_VERSION_ID >= 80400 ? \Pdo\Mysql::ATTR_SSL_CA : \PDO::MYSQL_ATTR_SSL_CA;
        $at = 'ann:p%40%3A%2F%23%3F%2541%20%26@';
        return [
            [$mysql, "mysql://{$at}db:3306/shop"],
            [['host' => ['a', 'b:3307', '::1']] + $mysql, "mysql://{$at}a:3306,b:3307,[::1]:3306/shop"],
            [['unix_socket' => '/run/a b'] + $mysql, "mysql://{$at}localhost/shop?socket=%2Frun%2Fa%20b"],
            [['options' => [$ca => '/ca']] + $mysql, "mysql://{$at}db:3306/shop?ssl-ca=%2Fca&ssl-mode=verify-identity"],
            [['url' => 'mysql2://bob:007@other/blog?reconnect=true'] + $mysql, 'mysql://bob:007@other:3306/blog'],
            [['url' => 'pdo_mysql://bob@db/blog?serverVersion=8.0.32&charset=utf8mb4'], 'mysql://bob@db/blog'],
            [$pgsql, "postgresql://{$at}db:5432/shop?search_path=public"],
            [
                ['host' => '/run/pg', 'search_path' => ['a', 'b']] + $pgsql,
                "postgresql://{$at}localhost:5432/shop?search_path=a%2Cb&host=%2Frun%2Fpg"
            ],
            [
                ['connect_via_port' => 6432, 'connect_via_database' => 'pool'] + $pgsql,
                "postgresql://{$at}db:6432/pool?search_path=public"
            ],
            [
                ['url' => 'postgres://u:p@ep.example/neondb?sslmode=require&channel_binding=require'] + $pgsql,
                'postgresql://u:p@ep.example:5432/neondb?sslmode=require&channel_binding=require&search_path=public'
            ],
            [['url' => 'postgresql://app:!Me!@db/app?serverVersion=16'], 'postgresql://app:%21Me%21@db/app'],
            [['driver' => 'sqlite', 'database' => 'none/../data.db'], 'sqlite:/srv/none/../data.db'],
            [['url' => 'sqlite:////etc/../etc/data.db'], 'sqlite:/etc/data.db'],
        ];
    }

    /** @dataProvider connections */
    public function testAConnectionBecomesAUrlThatTheExtensionTakes(array $config, string $url): void
    {
        $this->assertSame($url, Url::ofDatabase($config, '/srv'));
        $this->assertSame([], $this->problemsOf(['database' => $url]));
    }

    public function testAConnectionThatTallyCannotUseIsNamedWithoutItsPassword(): void
    {
        $configs = [
            'sqlsrv' => ['driver' => 'sqlsrv', 'host' => 'db', 'password' => 's3cret'],
            'mongodb+srv' => ['url' => 'mongodb+srv://ann:s3cret@db/shop'],
            'SQLite in memory' => ['driver' => 'sqlite', 'database' => ':memory:'],
            'a URL that cannot be read' => ['url' => 'mysql://ann:s3cret@:db/shop'],
        ];
        foreach ($configs as $named => $config) {
            $problems = $this->problemsOf(['site' => 'shop', 'database' => Url::ofDatabase($config)]);
            $this->assertHas("database, \"$named\", so it keeps its data in the embedded SQLite", $problems[0]);
        }
    }

    public function testAMailerBecomesAUrlOnlyIfItIsSmtp(): void
    {
        $smtp = ['driver' => 'smtp', 'host' => 'mail', 'username' => 'a@b', 'password' => 'p w'];
        $urls = [
            'smtp://a%40b:p%20w@mail:587/?helo=a.example' => ['port' => 587, 'local_domain' => 'a.example'] + $smtp,
            'smtps://a%40b:p%20w@mail:465/' => ['port' => '465', 'encryption' => 'tls'] + $smtp,
            'smtps://a%40b:p%20w@mail:2465/' => ['port' => 2465, 'scheme' => 'smtps'] + $smtp,
            'smtps://ann:pw@mail:465/' => ['url' => 'smtps://ann:pw@mail'],
            'smtp://mail:25/?tls=off' => ['url' => 'smtp://mail?auto_tls=false'],
        ];
        foreach ($urls as $url => $config) {
            $this->assertSame($url, Url::ofMailServer($config));
            $this->assertSame([], $this->problemsOf(['smtp' => $url]));
        }
        $this->assertNull(Url::ofMailServer(['driver' => 'log']));
        $this->assertNull(Url::ofMailServer(['url' => 'smtp://mail?verify_peer=0']));
        $this->assertNull(Url::ofMailServer(['url' => 'ses+api://key:secret@default'] + $smtp));
    }

    public function testADsnOfSymfonysBecomesAUrlThatTheExtensionTakes(): void
    {
        $urls = [
            'redis://a' => 'redis://a:6379/0?',
            'valkey://p%40ss@[::1]:7/2?timeout=1' => 'redis://:p%40ss@[::1]:7/2?',
            'redis://ann:p:w@a/?dbindex=3' => 'redis://ann:p%3Aw@a:6379/3?',
            'redis://a?auth[]=ann&auth[]=pw' => 'redis://ann:pw@a:6379/0?',
            'redis://pw@/run/a.sock/4' => 'redis://:pw@localhost/4?socket=%2Frun%2Fa.sock&',
            'redis:?host[/run/a.sock:]' => 'redis://localhost/0?socket=%2Frun%2Fa.sock&',
            'redis:pw@?host[a]&host[b:7001]&redis_cluster=1' => 'redis://:pw@a:6379,b:7001/0?',
            'valkeys://a?ssl[verify_peer]=0' => 'rediss://a:6379/0?ssl-mode=required&',
            'rediss://a?ssl[verify_peer_name]=false' => 'rediss://a:6379/0?ssl-mode=verify-ca&',
        ];
        foreach ($urls as $dsn => $start) {
            $url = RedisDsn::read($dsn, [])->url('a b:');
            $this->assertSame("{$start}prefix=a%20b%3A", $url);
            $this->assertSame([], $this->problemsOf(['cluster_store' => $url]), $dsn);
        }
        $left = ['redis:?host[a]&host[b]', 'redis://a?redis_sentinel=main', 'rediss://a?ssl[peer_name]=b', 'redis:'];
        foreach ($left as $dsn) {
            $this->assertNull(RedisDsn::read($dsn, []), $dsn);
        }
    }

    private function problemsOf(array $settings): array
    {
        return $this->site()->run(static function () use ($settings) {
            tally_configure($settings);
            return tally_status()['problems'];
        });
    }
}
