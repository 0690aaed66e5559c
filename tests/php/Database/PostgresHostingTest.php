<?php

namespace Tests\Database;

use Tests\Support\Authority;
use Tests\Support\Machine;
use Tests\Support\PostgresServer;
use Tests\Support\Site;
use Tests\Support\TestCase;

/**
 * PostgreSQL as people really have it.
 *
 * @group postgresql
 */
final class PostgresHostingTest extends TestCase
{
    /** 'flushed', or why a hit could not be flushed to this URL. */
    private function flushTo(string $url, array $environment = []): string
    {
        $site = $this->site(settings: ['database' => $url]);
        $site->environment = $environment;
        return $site->run(static fn() => tally_hit() ? attempt(fn() => tally_flush() ? 'flushed' : '') : '');
    }

    public function testUrlsAsHostsAndFrameworksPrintThem(): void
    {
        $server = PostgresServer::shared();
        $database = $server->create();
        $name = $database->name;
        $place = "$name:s3cret%40@localhost:$server->port/$name";
        $urls = [
            'Heroku' => "postgres://$place",
            'RDS' => "postgresql://$place?sslmode=verify-full&sslrootcert=" . Machine::certificate()[0],
            'Supabase' => "postgresql://$place?pgbouncer=true&sslmode=require&supa=base-pooler.x",
            'Neon' => "postgresql://$place?sslmode=require&options=endpoint%3Dep-cool-1&connect_timeout=10",
            'Symfony' => "postgresql://$place?serverVersion=16&charset=utf8",
            'Laravel' => "pgsql://$place?sslmode=prefer&search_path=public&application_name=shop",
            'JDBC' => "jdbc:postgresql://localhost:$server->port/$name?user=$name&password=s3cret%40",
            'a socket' => "postgres://$name:s3cret%40@/$name?host=$server->folder&port=$server->port"
        ];

        $this->assertSame(array_fill_keys(array_keys($urls), 'flushed'), array_map($this->flushTo(...), $urls));
        $this->assertSame(count($urls), $database->siteHits());
    }

    /**
     * @testWith ["postgres://ann:s3cret@127.0.0.1:%d/shop"]
     *           ["jdbc:postgresql://127.0.0.1:%d/shop?user=ann&password=s3cret"]
     *           ["postgres://ann:s3cret@127.0.0.1:%d/shop?options=unknown"]
     */
    public function testARefusedPasswordShowsNowhere(string $url): void
    {
        $site = $this->site(settings: ['database' => sprintf($url, PostgresServer::shared()->port)]);
        $said = $site->run(static fn() => [tally_hit(), tally_hits(), attempt('tally_flush'), tally_status()]);
        $shown = json_encode($said) . $site->command('check')->output() . $site->log();
        $info = $this->assertExit(0, $site->php(['--ri', 'tally']))->output();

        $this->assertHas('tally.database', $shown);
        $this->assertStringNotContainsString('s3cret', $shown . $info . file_get_contents($site->store()));
    }

    /** @group tls */
    public function testEachModeOfTlsChecksWhatItSays(): void
    {
        $authority = new Authority();
        $server = (new PostgresServer(isPooled: false))
            ->setCertificate(...$authority->issue('localhost'))
            ->setAccess("local all all trust\nhostssl all all all scram-sha-256\n");
        $url = $server->start()->create()->url;
        $byName = str_replace('127.0.0.1', 'localhost', $url);
        $own = $authority->certificate;
        $another = Machine::certificate()[0];

        $this->assertHas('pg_hba.conf', $this->flushTo($url));
        $this->assertSame('flushed', $this->flushTo("$url?sslmode=prefer"));
        $this->assertSame('flushed', $this->flushTo("$url?sslmode=require&channel_binding=require"));
        $this->assertSame('flushed', $this->flushTo("$url?sslmode=verify-ca&sslrootcert=$own"));
        $this->assertSame('flushed', $this->flushTo("$byName?sslmode=verify-full&sslrootcert=$own"));
        $this->assertSame('flushed', $this->flushTo("$byName?sslrootcert=system", ['SSL_CERT_FILE' => $own]));
        $this->assertHas('certificate', $this->flushTo("$byName?sslrootcert=system"));
        $this->assertHas('certificate', $this->flushTo("$url?sslmode=verify-full&sslrootcert=$own"));
        $this->assertHas('certificate', $this->flushTo("$url?sslmode=require&sslrootcert=$another"));
    }

    /** @group tls */
    public function testAClientLogsInByItsCertificate(): void
    {
        $authority = new Authority();
        $server = (new PostgresServer(["--ssl_ca_file=$authority->certificate"], isPooled: false))
            ->setAccess("local all all trust\nhostssl all all all cert\n");
        $database = $server->start()->create();
        $url = str_replace(':s3cret%40', '', $database->url) . '?sslmode=require';
        [$certificate, $key] = $authority->issue($database->name);

        $this->assertHas('client certificate', $this->flushTo($url));
        $this->assertSame('flushed', $this->flushTo("$url&sslcert=$certificate&sslkey=$key"));
    }

    /**
     * @testWith [["--ssl=off"]]
     *           [["--ssl_max_protocol_version=TLSv1.2", "--ssl_ciphers=AES128-SHA"]]
     * @group tls
     */
    public function testPreferredTlsDoesWithoutItWhereThereIsNoneThatWillDo(array $options): void
    {
        $url = (new PostgresServer($options, isPooled: false))->start()->create()->url;
        $this->assertSame('flushed', $this->flushTo("$url?sslmode=prefer"));
        $this->assertHas('TLS', $this->flushTo("$url?sslmode=require"));
    }

    /** Neon finds the database by it. */
    public function testTheHostsNameIsSentInTheHandshake(): void
    {
        $port = Machine::port();
        $listener = stream_socket_server("tcp://127.0.0.1:$port");
        $site = $this->site(settings: ['database' => "postgres://ann@localhost:$port/shop?sslmode=require"]);
        $site->start(static fn() => tally_hits());

        $client = stream_socket_accept($listener, 30);
        fread($client, 8);
        fwrite($client, 'S');
        $this->assertHas("\0\x09localhost", fread($client, 8192));
    }

    public function testSchemasKeepTwoSitesApart(): void
    {
        $site = $this->site('postgresql', ['site' => '']);
        $name = $site->database->name;
        $site->database->pdo()->exec('CREATE SCHEMA `Shop`; CREATE SCHEMA blog');
        $in = fn(string $option) => $site->with(['database' => "{$site->database->url}?$option"]);

        $in('schema=Shop')->run(static fn() => tally_hit('', 2));
        $in('currentSchema=blog,public')->run(static fn() => tally_hit('', 3) && tally_flush());
        $in('options=-c%20search_path%3DShop')->flush();

        $counts = $site->database->rows('SELECT a.count, b.count FROM `Shop`.site_hits a, blog.site_hits b');
        $this->assertSame([[[2, 3]], []], [$counts, $site->database->tables()]);
        $this->assertHas('the schema shop is missing', $this->flushTo("{$site->database->url}?schema=shop"));

        $site->database->pdo()->exec("CREATE SCHEMA $name");
        $this->assertHas("add schema=$name", $this->flushTo($site->database->url));
    }

    public function testOnlyTheMembersTableIsFoundFurtherAlongTheSearchPath(): void
    {
        $other = $this->site('postgresql');
        $database = $other->database;
        $other->run(static fn() => tally_hit('k', 5) && tally_flush());
        $database->pdo()->exec(
            'CREATE SCHEMA shop;
            CREATE TABLE members (member_id INT PRIMARY KEY, timestamp BIGINT, hits INT);
            INSERT INTO members VALUES (7, 0, 0)'
        );
        $shop = new Site(['database' => "$database->url?schema=shop,public"], $database);

        $this->assertSame(0, $shop->run(static fn() => tally_hits('k')));
        $shop->run(static fn() => tally_hit('k', 2) && tally_member_hit(7) && tally_flush());

        $counts = 'SELECT a.count, b.count, hits FROM public.tally_hits a, shop.tally_hits b, members';
        $this->assertSame([[5, 2, 1]], $database->rows($counts));
    }

    /** The pooler has one connection to the server, which the application gets next. */
    public function testNothingIsLeftOnASessionBehindPgBouncer(): void
    {
        $server = (new PostgresServer(isPooled: true))->start();
        $database = $server->create();
        $database->pdo()->exec('CREATE SCHEMA own');
        $site = new Site(['database' => "$database->url?schema=own", 'cluster' => 1], $database);

        $read = $site->run(static fn() => [
            tally_hit('k') && tally_flush(),
            times(2, fn() => tally_allow('k', 1, 99)),
            tally_hits('k'),
            tally_degraded()
        ]);
        $this->assertSame([true, [true, false], 1, false], $read);

        $dsn = "pgsql:host=127.0.0.1;port=$server->port;dbname=$database->name";
        $application = new \PDO($dsn, $database->name, 's3cret@', [\PDO::ATTR_EMULATE_PREPARES => true]);
        $left = $application->query(
            "SELECT name FROM pg_settings WHERE source = 'session'
                AND name NOT IN ('application_name', 'client_encoding')
            UNION ALL SELECT name FROM pg_prepared_statements
            UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory'"
        );
        $this->assertSame([], $left->fetchAll());
        $sessions = "SELECT COUNT(*) FROM pg_stat_activity WHERE usename = '$database->name'";
        $this->assertSame(1, $database->number($sessions), 'the application had another session');
    }

    public function testAStandbyServesReadsIsPassedOverForWritesAndTakesThemOncePromoted(): void
    {
        $primary = (new PostgresServer())->start();
        $site = new Site([], $primary->create());
        $site->run(static fn() => tally_hit('k', 5) && tally_flush());
        $standby = $primary->standby()->start();
        $copy = $standby->open($site->database->name);
        $both = str_replace('@127', "@127.0.0.1:$standby->port,127", $site->database->url);

        $this->assertSame('flushed', $this->flushTo($both));
        Machine::waitFor('the standby to follow', fn() => $copy->siteHits() === 1);
        $primary->kill();

        $host = new Site(['database' => $both], $copy);
        $read = $host->run(static fn() => [tally_hit('k'), tally_hits('k'), tally_degraded(), attempt('tally_flush')]);
        $this->assertSame([true, 6, false], array_slice($read, 0, 3));
        $this->assertHas('is read-only', $read[3]);

        $standby->open('postgres')->rows('SELECT pg_promote()');
        $host->flush();
        $this->assertSame(6, $copy->keyedHits());
    }
}
