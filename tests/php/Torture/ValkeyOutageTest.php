<?php

namespace Tests\Torture;

use Tests\Support\Limits\Call;
use Tests\Support\Limits\Rule;
use Tests\Support\Limits\Workers;
use Tests\Support\Machine;
use Tests\Support\RedisServer;
use Tests\Support\SharedStore;
use Tests\Support\TestCase;
use Tests\Support\ValkeyCluster;

/** Valkey is killed while three hosts keep it busy, with the default timeout. */
final class ValkeyOutageTest extends TestCase
{
    /** The timeout is 1 s. The rest is for a busy machine. */
    private const MAX_WAIT = 2.0;

    /** The short run leaves restarts to Valkey/TroubleTest. */
    public static function outages(): array
    {
        $outages = ['fail-overs' => [self::failOver(...)], 'restarts' => [self::restart(...)]];
        return array_slice($outages, 0, Machine::scale(1, 2));
    }

    /** @return array{string, \Closure} The URL of a new Valkey, and the function that restarts it. */
    private static function restart(): array
    {
        $valkey = new RedisServer();
        $outage = function (Workers $workers) use ($valkey) {
            $valkey->kill();
            self::waitForADegradedVerdict($workers);
            $valkey->start();
        };
        return [$valkey->url(), $outage];
    }

    /** @return array{string, \Closure} The URL of a new Cluster, and the function that kills its busiest master. */
    private static function failOver(): array
    {
        $cluster = new ValkeyCluster(hasReplicas: true);
        $dead = null;
        $outage = function (Workers $workers) use ($cluster, &$dead) {
            // The last master to die comes back as a replica, so that its successor can be replaced too.
            $dead?->start();
            $cluster->waitUntilSound();
            $masters = $cluster->masters();
            usort($masters, fn($one, $other) => count($other->keys()) <=> count($one->keys()));
            $dead = $masters[0];
            $dead->kill();
            self::waitForADegradedVerdict($workers);
            Machine::waitFor('a new master', fn() => count($cluster->masters()) === count($masters));
        };
        return [$cluster->url(), $outage];
    }

    /** @dataProvider outages */
    public function testWaitsAreBoundedAndLimitsAreExactAgain(\Closure $setUp): void
    {
        [$url, $outage] = $setUp();
        $workers = new Workers(SharedStore::hostsOn($url, 3), Rule::quickToFill(), ticking: Machine::scale(1, 4));
        Machine::waitFor('full windows', fn() => $workers->history()->neverFilled() === []);
        $rounds = Machine::scale(1, 8);
        $slowestReturn = 0;
        for ($round = 0; $round < $rounds; $round++) {
            $began = microtime(true);
            $outage($workers);
            $returned = self::waitUntilExactAgain($workers, $began);
            $this->assertSame([], $workers->history()->since($returned)->violations(), 'seed ' . Machine::seed());
            $slowestReturn = max($slowestReturn, $returned - $began);
        }
        $stopped = microtime(true);
        $history = $workers->stop();

        $isHung = fn(Call $call) => $call->wasCutShort && $call->began < $stopped - self::MAX_WAIT;
        $this->assertSame(0, $history->count($isHung));
        $this->assertLessThan(self::MAX_WAIT, $history->longestWait());
        Machine::report(sprintf(
            '%d %s: %d calls, %d degraded; the longest took %.2f s, and the last degraded came %.1f s after a kill',
            $rounds,
            $this->dataName(),
            count($history->calls),
            $history->count(fn(Call $call) => $call->isDegraded),
            $history->longestWait(),
            $slowestReturn
        ));
    }

    private static function waitForADegradedVerdict(Workers $workers): void
    {
        $killed = microtime(true);
        Machine::waitFor('a degraded verdict', fn() => $workers->history()->lastDegraded() > $killed);
    }

    /** Waits for over a period in which windows filled and no verdict was degraded. Returns when that began. */
    private static function waitUntilExactAgain(Workers $workers, float $outageBegan): float
    {
        $exactSince = function () use ($workers, $outageBegan) {
            usleep(200_000);
            $history = $workers->history()->since($outageBegan - self::MAX_WAIT);
            $since = $history->lastDegraded();
            $isLongEnough = microtime(true) > $since + 1.2;
            return $isLongEnough && $history->since($since)->neverFilled() === [] ? $since : null;
        };
        return Machine::waitFor('exact verdicts', $exactSince);
    }
}
