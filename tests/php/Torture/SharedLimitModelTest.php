<?php

namespace Tests\Torture;

use Tests\Support\Limits\Call;
use Tests\Support\Limits\History;
use Tests\Support\Limits\Rule;
use Tests\Support\Limits\Workers;
use Tests\Support\Link;
use Tests\Support\Machine;
use Tests\Support\SharedStore;
use Tests\Support\Site;
use Tests\Support\TestCase;

/** Random limits, bans, peeks and refunds on three hosts, whose workers race and are killed. */
final class SharedLimitModelTest extends TestCase
{
    /** @dataProvider \Tests\Support\SharedStore::kinds */
    public function testNoWindowHasMoreThanItsLimitAndNoBanIsBroken(string $kind): void
    {
        $hosts = SharedStore::hosts($kind, 3);
        $outages = Machine::scale(0, 2);
        $link = $outages > 0 ? self::putALinkBefore($hosts, $kind === 'valkey' ? 'cluster_store' : 'database') : null;
        $rules = Rule::oneOfEachKind(longestPeriod: Machine::scale(1, 5));
        // In the whole run, a host has more workers than its pool has connections.
        $workers = new Workers($hosts, $rules, ticking: Machine::scale(2, 6), plain: 1);

        self::killFor($workers, Machine::scale(2, 25));
        // The outages are longer than a refusal is cached, so every host comes to notice them.
        for ($outage = 0; $outage < $outages; $outage++) {
            $link->set('refusing');
            self::killFor($workers, 5);
            $this->assertNotNull($workers->history()->since(microtime(true) - 5)->lastDegraded());
            $link->set('sound');
            self::killFor($workers, 20);
            $logs = implode(array_map(fn(Site $host) => $host->log(), $hosts));
            $this->assertNull($workers->history()->since(microtime(true) - 5)->lastDegraded(), $logs);
        }
        // A busy machine may need longer to meet every danger.
        for ($more = 0; $more < 60 && !self::hasMetEveryDanger($workers); $more++) {
            self::killFor($workers, 0.5);
        }
        $history = $workers->stop();

        $figures = self::dangers($history, $workers);
        $this->assertSame([], $history->violations(), 'seed ' . Machine::seed());
        $this->assertSame([], $history->neverFilled(), $hosts[0]->log());
        $this->assertNotContains(0, $figures, json_encode($figures));
        array_map($this->assertSound(...), $hosts);
        Machine::report("$kind: " . json_encode($figures + [
            'calls' => count($history->calls),
            'admissions' => $history->count(fn(Call $call) => $call->isAdmission()),
            'degraded' => $history->count(fn(Call $call) => $call->isDegraded)
        ]));
    }

    /** @param list<Site> $hosts */
    private static function putALinkBefore(array $hosts, string $setting): Link
    {
        $url = $hosts[0]->settings[$setting];
        $port = parse_url($url, PHP_URL_PORT);
        $link = new Link($port);
        foreach ($hosts as $host) {
            $host->settings[$setting] = str_replace(":$port", ":$link->address", $url);
        }
        return $link;
    }

    private static function killFor(Workers $workers, float $seconds): void
    {
        $end = microtime(true) + $seconds;
        while (microtime(true) < $end) {
            usleep(mt_rand(20_000, 150_000));
            $workers->killOne(crashPoint: 'named-limit-decided');
        }
    }

    private static function hasMetEveryDanger(Workers $workers): bool
    {
        $history = $workers->history();
        return $history->neverFilled() === [] && !in_array(0, self::dangers($history, $workers), true);
    }

    /** @return array<string, int> How often each was met. */
    private static function dangers(History $history, Workers $workers): array
    {
        return [
            'races between hosts' => $history->races(),
            'kills in a call' => $history->count(fn(Call $call) => $call->wasCutShort),
            'kills at the crash point' => $workers->crashes,
            'refusals by a ban' => $history->refusalsByABan(),
            'refunds' => $history->count(fn(Call $call) => $call->method === 'refund')
        ];
    }
}
