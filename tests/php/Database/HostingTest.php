<?php

namespace Tests\Database;

use Tests\Support\Machine;
use Tests\Support\MysqlServer;
use Tests\Support\Site;
use Tests\Support\TestCase;

/** MySQL as people really have it. */
final class HostingTest extends TestCase
{
    /** True, or why a hit could not be flushed to this URL. */
    private function flushTo(string $url, array $environment = []): bool|string
    {
        $site = $this->site(settings: ['database' => $url]);
        $site->environment = $environment;
        return $site->run(static fn() => tally_hit() ? attempt(fn() => (bool) tally_flush()) : '');
    }

    /** @group quick */
    public function testUrlsAsHostsPrintThem(): void
    {
        $database = MysqlServer::shared()->create();
        $place = str_replace(['mysql://', '127.0.0.1'], ['', 'localhost'], $database->url);
        $urls = [
            "mysql://$place?serverVersion=8.0&charset=utf8mb4",
            "mysql2://$place?reconnect=true",
            "pdo-mysql://$place?ssl-mode=PREFERRED",
            "jdbc:mysql://$place?useSSL=true&serverTimezone=UTC",
            "mysql+pymysql://$place"
        ];
        $this->assertSame([true, true, true, true, true], array_map($this->flushTo(...), $urls));
        $this->assertSame(5, $database->siteHits());

        $this->assertHas('certificate', $this->flushTo("mysql://$place?sslaccept=strict"));
        $trusting = ['SSL_CERT_FILE' => Machine::certificate()[0]];
        $this->assertTrue($this->flushTo("mysql://$place?sslaccept=strict", $trusting));
        $this->assertHas('unknown option, "colour"', $this->flushTo("mysql://$place?colour=red"));
    }

    /** @group mariadb */
    public function testPreferredTlsDoesWithoutItWhereThereIsNone(): void
    {
        $database = (new MysqlServer())->start()->create();
        $this->assertTrue($this->flushTo("$database->url?ssl-mode=preferred"));
        $this->assertHas('SSL', $this->flushTo("$database->url?ssl-mode=required"));
    }

    public function testVerifyCaTrustsTheNamedAuthorityAlone(): void
    {
        $database = MysqlServer::shared()->create();
        $servers = Machine::certificate()[0];
        $another = Machine::certificate('another')[0];
        $system = ['SSL_CERT_FILE' => $servers];

        $this->assertHas('certificate', $this->flushTo("$database->url?ssl-mode=verify-ca&ssl-ca=$another", $system));
        $this->assertTrue($this->flushTo("$database->url?ssl-mode=verify-ca&ssl-ca=$servers"));
        $this->assertTrue($this->flushTo("$database->url?ssl-mode=verify-ca", $system));
    }

    /** @group mariadb */
    public function testAnAccountOnEd25519LogsIn(): void
    {
        $database = MysqlServer::shared()->create();
        $database->rows("INSTALL SONAME 'auth_ed25519'");
        $database->rows("ALTER USER $database->name@'%' IDENTIFIED VIA ed25519 USING PASSWORD('s3cret@')");
        $this->assertTrue($this->flushTo($database->url));
        $this->assertHas('Access denied', $this->flushTo(str_replace('s3cret', 'wrong', $database->url)));
    }
}
