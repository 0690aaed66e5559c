<?php

namespace Tests\Command;

use Tests\Support\Machine;
use Tests\Support\TestCase;

final class LimitsCommandTest extends TestCase
{
    public function testAnEmptyBucketIsListedAsReachedUntilATokenComes(): void
    {
        $site = $this->site();
        $site->run(static fn() => [tally_bucket('empty', 3, 0.001, 3), tally_bucket('half', 4, 0.001, 2)]);
        $this->assertSame(
            [['key' => 'empty', 'kind' => 'bucket', 'period' => null, 'used' => 3, 'limit' => 3]],
            $site->command('limits', 'show', '--reached', '--json')->json()
        );
        $later = $site->run(static fn() => tally_freeze_time(time() + 1100) ?? [
            tally_admin('limits', [null, true]),
            tally_admin('limits', ['empty'])[0]['used']
        ]);
        $this->assertSame([[], 2], $later);
    }

    public function testAResetSaysWhetherTheKeyHadAnything(): void
    {
        $site = $this->site();
        $site->run(static fn() => [
            tally_allow('log', 5, 600),
            tally_bucket('bucket', 5, 0.001),
            tally_freeze_time(time() - 100) ?? tally_allow('lapsed', 5, 60)
        ]);
        $reset = fn($key) => $this->assertExit(0, $site->command('limits', 'reset', $key))->output();
        $this->assertSame(["Done.\n", "Done.\n"], [$reset('log'), $reset('bucket')]);
        foreach (['log', 'lapsed', 'mistyped'] as $key) {
            $this->assertHas("$key has nothing to reset", $reset($key));
        }
        $this->assertSame(['reset' => false], $site->command('limits', 'reset', 'log', '--json')->json());
    }

    public function testABucketOfTheFirstReleaseGoesOnAndIsThenListed(): void
    {
        $site = $this->site();
        $fixture = Machine::ROOT . '/tests/fixtures/format-1/store.gz';
        $site->write('stores/main/store', gzdecode(file_get_contents($fixture)));
        $now = self::NOON + 300;
        $shown = $site->run(static function () use ($now) {
            tally_freeze_time($now);
            $show = fn() => array_map(fn($one) => [$one['used'], $one['limit']], tally_admin('limits', ['bucket']));
            return [$show(), tally_bucket('bucket', 10, 0.0001, 4)->remaining, $show()];
        });
        $this->assertSame([[[6, null]], 0, [[10, 10]]], $shown);
        $this->assertSound($site);
    }
}
