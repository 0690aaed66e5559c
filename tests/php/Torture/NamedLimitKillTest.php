<?php

namespace Tests\Torture;

use Tests\Support\Machine;
use Tests\Support\TestCase;

/** One host's named limits while their processes are killed. SharedLimitModelTest has several hosts. */
final class NamedLimitKillTest extends TestCase
{
    /**
     * @testWith [300]
     *           [300000]
     */
    public function testAKillInAnAttemptOrARefundNeverFreesMoreThanWasRefunded(int $size): void
    {
        $site = $this->site();
        $unit = intdiv($size, 300);
        $now = time();
        $used = 0;
        $kills = 0;
        for ($round = 0; $round < Machine::scale(25, 400); $round++) {
            $costs = [mt_rand(5, 12), mt_rand(1, 9)];
            $work = static function () use ($size, $unit, $now, $round, $costs) {
                $limit = new \Tally\Limit('n', $size, 86400, ban: [5]);
                for ($n = 0; $n < $costs[0]; $n++) {
                    tally_freeze_time($now + 20 * $round + $n);
                    echo $limit->attempt('k', $unit)->allowed ? '+' : '';
                }
                echo '-';
                $limit->refund('k', $costs[1] * $unit);
            };
            $worker = $site->crashingAt('word-written:' . mt_rand(1, 60))->start($work);
            $wasKilled = $worker->wait() === -SIGKILL;
            $kills += (int) $wasKilled;

            $most = $used + substr_count($worker->output(), '+');
            $least = max(0, $most - (str_contains($worker->output(), '-') ? $costs[1] : 0));
            $used = ($size - $site->run(static function () use ($size, $now, $round) {
                tally_freeze_time($now + 20 * $round + 19);
                return (new \Tally\Limit('n', $size, 86400))->peek('k')->remaining;
            })) / $unit;
            $this->assertBetween($least, $wasKilled ? $most : $least, $used);
        }
        $this->assertGreaterThan(5, $kills);
        $this->assertSound($site);
    }
}
