<?php

namespace Tests\Api;

use Tests\Support\Site;
use Tests\Support\TestCase;

/** What is refused, and what is said, when the store or its disk has no room left. */
final class RoomTest extends TestCase
{
    /** Gives the process a small disk of its own for its stores. */
    private function onADiskOf(string $size, Site $site): array
    {
        $mount = "mount -t tmpfs -o size=$size tmpfs $site->folder/stores";
        return ['unshare', '-m', 'sh', '-c', "$mount && exec \"\$@\"", 'sh'];
    }

    /**
     * @testWith ["3m", false]
     *           ["3m", true]
     *           ["600k", false]
     */
    public function testOnAFullDiskFloodsLeaveRoomForTheSiteTotalAndMail(string $size, bool $othersFillIt): void
    {
        $site = $this->site();
        $filler = "$site->folder/stores/filler";
        $noon = self::NOON;
        [$counted, $totals, $isQueued, $status] = $site->run(static function () use ($othersFillIt, $filler, $noon) {
            tally_hit('first');
            if ($othersFillIt) {
                @file_put_contents($filler, str_repeat('x', 3 << 20));
            }
            $counted = array_sum(times(6000, fn($n) => tally_hit(str_pad("$n", 500))));
            if ($othersFillIt) {
                times(4000, fn($n) => tally_allow(str_pad("$n", 120), 1, 60));
            }
            return [
                $counted,
                array_sum(times(10, fn($minute) => tally_freeze_time($noon + ( 60 * $minute )) ?? tally_hit())),
                tally_notify('disk', 1, 60, 'ann@example.org', 'The disk is full', str_repeat('b', 9000)),
                tally_status()
            ];
        }, $this->onADiskOf($size, $site));
        $this->assertBetween(1, 5999, $counted);
        $this->assertSame([10, true, 1.0], [$totals, $isQueued, $status['store']['fill']]);
        $this->assertHas('No space left on device (os error 28); free some room on its disk', $site->log());
    }

    public function testOnAFullDiskALimitThatIsInUseStillHolds(): void
    {
        $site = $this->site();
        $noon = self::NOON;
        $allowed = $site->run(static function () use ($noon) {
            tally_freeze_time($noon);
            tally_allow('login', 20, 600);
            times(12000, fn($n) => tally_allow(str_pad("$n", 120), 1, 600));
            return array_sum(times(40, fn($n) => tally_freeze_time($noon + 1 + $n) ?? tally_allow('login', 20, 600)));
        }, $this->onADiskOf('1500k', $site));
        $this->assertHas('No space left', $site->log());
        $this->assertSame(19, $allowed);
    }

    public function testOnAFullDiskANamedLimitThatIsInUseStillHolds(): void
    {
        $site = $this->site();
        $noon = self::NOON;
        $allowed = $site->run(static function () use ($noon) {
            tally_freeze_time($noon);
            $limit = new \Tally\Limit('login', 20, 600);
            $limit->attempt('ann');
            times(12000, fn($n) => $limit->attempt(str_pad("$n", 120)));
            return array_sum(times(40, fn($n) => tally_freeze_time($noon + 1 + $n) ?? $limit->attempt('ann')->allowed));
        }, $this->onADiskOf('1500k', $site));
        $this->assertHas('No space left', $site->log());
        $this->assertSame(19, $allowed);
    }

    public static function floods(): array
    {
        return [
            'a name, then hits' => ['4M', 0, ['named', 'hits'], 'named'],
            'a name, then hits, and a limit without one' => ['4M', 100, ['named', 'hits'], 'unnamed'],
            'hits, then a name' => ['4M', 0, ['hits', 'named'], 'named'],
            'hits, then a name that refuses each key' => ['4M', 0, ['hits', 'refused'], 'named'],
            'a period, then hits' => ['4M', 100, ['unnamed', 'hits'], 'unnamed'],
            'a larger store' => ['16M', 120, ['named', 'hits'], 'named']
        ];
    }

    /** @dataProvider floods */
    public function testFloodsOfALimitAndOfHitsCostNoOtherLimitAndNoAlert(
        string $size,
        int $keyBytes,
        array $floods,
        string $otherLimit
    ): void {
        $site = $this->site(settings: ['max_size' => $size]);
        $noon = self::NOON;
        $seen = $site->run(static function () use ($keyBytes, $floods, $otherLimit, $noon) {
            tally_freeze_time($noon);
            $flooded = new \Tally\Limit('flooded', 1, 3600);
            $findsRoom = [
                'named' => fn($key) => !$flooded->attempt($key)->degraded,
                'refused' => fn($key) => !$flooded->attempt($key)->degraded && !$flooded->attempt($key)->allowed,
                'unnamed' => fn($key) => !tally_limit($key, 5, 3600)->degraded,
                'hits' => tally_hit(...)
            ];
            $keys = times(45000, fn($n) => str_pad("$n", $keyBytes));
            $hasOverflowed = fn($flood) => in_array(false, array_map($findsRoom[$flood], $keys), true);
            $overflowed = array_map($hasOverflowed, $floods);

            $other = match ($otherLimit) {
                'named' => (new \Tally\Limit('other', 5, 600))->attempt(...),
                'unnamed' => fn($key) => tally_limit($key, 5, 600)
            };
            $verdicts = times(1000, fn($n) => $other("newcomer $n"));
            return [
                'overflowed' => $overflowed,
                'passed' => array_sum(array_column($verdicts, 'allowed')),
                'are nearly all exact' => array_sum(array_column($verdicts, 'degraded')) < 20,
                'passed again' => array_sum(times(9, fn() => $other('newcomer 0')->allowed)),
                'queued' => array_sum(times(200, fn($n) => tally_notify("alert $n", 1, 60, 'a@example.org', 'Down')))
            ];
        });
        $this->assertSame([[true, true], 1000, true, 4, 200], array_values($seen), json_encode($seen));
    }

    public function testTheRemedyForAStoreFullOfLimitsWorks(): void
    {
        $site = $this->site(settings: ['max_size' => '4M']);
        // Each has a period, and so a share, of its own.
        $flood = static fn() => array_sum(times(15000, fn($n) => tally_allow(str_pad("$n", 120), 2, 600 + $n)));
        $this->assertLessThan(15000, $site->run($flood));
        $this->assertHas(
            'no room left for limits; let them expire with their periods or clear some with `tally limits reset`, '
            . 'or raise tally.max_size',
            $site->log()
        );
        $this->assertHas('and new keys are refused; let them expire', $site->command('check')->output());
        $this->assertTrue($site->run(static fn() => tally_hit('k') && tally_notify('k', 1, 9, 'a@example.org', 'S')));
        $this->assertSame(15000, $site->with(['max_size' => '16M'])->run($flood));
    }
}
