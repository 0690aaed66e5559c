<?php

namespace Tests\Torture;

use Tests\Support\Machine;
use Tests\Support\MysqlServer;
use Tests\Support\Process;
use Tests\Support\Site;
use Tests\Support\SmtpServer;
use Tests\Support\TestCase;

/** A proxy breaks the link at every packet, each in a site of its own. */
final class LinkTest extends TestCase
{
    /** @param callable $prepare Makes a site for a port. */
    private function atEveryPacket(int $upstream, string $fault, callable $prepare, \Closure $work): array
    {
        $proxy = function (array $faults) use ($upstream) {
            $process = new Process([
                '/usr/bin/python3',
                Machine::ROOT . '/tests/servers/proxy.py',
                "$upstream",
                ...$faults
            ]);
            return [
                $process,
                json_decode(Machine::waitFor('the proxy', fn() => strstr($process->output(), "\n", true)))
            ];
        };
        [$counter, [$port]] = $proxy(['cut:9999']);
        $prepare($port)->run($work);
        $packets = Machine::waitFor('a count', fn() => preg_match('/packets (\d+)/', $counter->output(), $found)
            ? (int) $found[1]
            : 0);
        [$breaker, $ports] = $proxy(array_map(fn($n) => "$fault:$n", range(1, $packets)));
        $sites = array_map($prepare, $ports);
        foreach (array_chunk($sites, $fault === 'cut' ? 8 : 999) as $some) {
            array_map(fn($process) => $process->result(), array_map(fn($site) => $site->start($work), $some));
        }
        // Packets that follow closely can merge, so the last few numbers may not come up.
        preg_match_all('/reached \S+/', $breaker->output(), $reached);
        $this->assertGreaterThan(max(8, 0.85 * $packets), count(array_unique($reached[0])));
        return $sites;
    }

    /**
     * @testWith ["cut"]
     *           ["stall"]
     */
    public function testAFlushLandsOnceWhereverItsLinkBreaks(string $fault): void
    {
        $server = MysqlServer::shared();
        $schema = $this->site()->command('schema', '--json')->json();
        $schema = preg_grep('/`(site_hits|tally_(minutes|hits|batches|rejected)|ceventlog)`/', $schema);
        $schema[] = 'CREATE TABLE members (member_id INT PRIMARY KEY, timestamp INT, hits INT)';
        $schema[] = 'INSERT INTO members VALUES (23, 0, 100)';
        $sites = $this->atEveryPacket(
            $server->port,
            $fault,
            function ($port) use ($server, $schema) {
                array_map(( $database = $server->create() )->rows(...), $schema);
                $database->close();
                $site = new Site(['database' => str_replace(":$server->port", ":$port", $database->url)], $database);
                $site->run(static fn() => tally_hit('', 3) && tally_hit('a', 5) && tally_hit('b', 7));
                // With no way to the database, so that the proxy's packets are all the flush's.
                $site->with(['database' => $site->settings['database'] . '?socket=/nowhere'])->run(
                    static fn() => InitCEvent(1, 'e', 2, 60) ?? ShiftCEvent(1, 'e') ?? tally_member_hit(23)
                );
                return $site;
            },
            static fn() => attempt('tally_flush')
        );
        foreach ($sites as $packet => $site) {
            $site->flush();
            $this->assertSame(
                [3, ['a' => 5, 'b' => 7], [[101, 1, 0]]],
                [
                    $site->database->siteHits(),
                    $site->database->hitsByKey(),
                    $site->database->rows('SELECT hits, t1 > 0, t2 FROM members, ceventlog')
                ],
                "packet $packet"
            );
            $site->database->close();
        }
    }

    /**
     * @testWith ["cut"]
     *           ["stall"]
     */
    public function testAMailArrivesUnderOneMessageIdWhereverItsLinkBreaks(string $fault): void
    {
        $smtp = new SmtpServer();
        $prepare = fn($port) => $this->site(settings: ['smtp' => "smtp://127.0.0.1:$port"]);
        $sites = $this->atEveryPacket($smtp->port, $fault, $prepare, static fn() => tally_notify(
            'k',
            1,
            9,
            'a@example.org',
            ini_get('tally.smtp')
        ));
        foreach ($sites as $site) {
            $site->flush();
            $ids = array_column(
                array_filter($smtp->mails(), fn($mail) => $mail['subject'] === $site->settings['smtp']),
                'message-id'
            );
            $this->assertSame([1, 0], [count(array_unique($ids)), $site->status()['outbox']['waiting']]);
        }
    }
}
