<?php

namespace Tests\Database;

use Tests\Support\Link;
use Tests\Support\Machine;
use Tests\Support\MysqlServer;
use Tests\Support\Site;
use Tests\Support\TestCase;

/** Every wait for the database has a bound, and a request's bounds add up to one. */
final class WaitTest extends TestCase
{
    /** A site that reaches the shared server over a link. */
    private function siteBehind(Link $link, array $settings = []): Site
    {
        $database = MysqlServer::shared()->create();
        $url = preg_replace('/:\d+\//', ":$link->address/", $database->url);
        return new Site($settings + ['database' => $url], $database);
    }

    public function testASocketWhoseQueueIsFullFailsInItsTime(): void
    {
        $path = Machine::folder('socket') . '/socket';
        $context = stream_context_create(['socket' => ['backlog' => 1]]);
        $listener = stream_socket_server("unix://$path", $code, $why, context: $context);
        $queued = [stream_socket_client("unix://$path"), stream_socket_client("unix://$path")];
        $site = $this->site(settings: ['database' => "mysql://ann@localhost/shop?socket=$path"]);

        [$hits, $seconds] = $site->start(static fn() => tally_hit('k') ? timed(fn() => tally_hits('k')) : [])->result(20);

        $this->assertSame(1, $hits);
        $this->assertLessThan(2, $seconds);
        $this->assertHas('has stopped taking connections', $site->log());
    }

    public function testASilentFirstAddressLeavesTimeForTheSecond(): void
    {
        $port = MysqlServer::shared()->port;
        $link = (new Link($port))->set('silent');
        $database = MysqlServer::shared()->create();
        $url = str_replace('@127.0.0.1', "@127.0.0.1:$link->address,127.0.0.1", $database->url);

        $site = new Site(['database' => "$url?timeout=4"], $database);
        [$verdict, $seconds] = $site->run(static fn() => timed(fn() => (array) tally_limit('k', 1, 9, cluster: true)));

        $this->assertFalse($verdict['degraded'], $site->log());
        $this->assertBetween(1.9, 4, $seconds);
    }
}
