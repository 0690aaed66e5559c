<?php

namespace Tests\Upgrade;

use Tests\Support\Machine;
use Tests\Support\TestCase;

/** A feature that needs format 2 waits until the first release's workers have gone. */
final class NewKindTest extends TestCase
{
    public function testTheStoreIsNotUpgradedUnderAnOldWorkerAndThenShutsSuchWorkersOut(): void
    {
        $new = $this->site()->onTheTestBuild();
        $old = $this->site()->with($new->settings)->onTheFirstRelease();
        $oldWorker = $old->start(static function () {
            tally_hit('/page', 5);
            echo 'ready';
            sleep(600);
        });
        Machine::waitFor('the old worker', fn() => $oldWorker->output() !== '');
        $count = static function () {
            try {
                return tally_admin('count_in_a_new_kind', ['key']);
            } catch (\Tally\Exception $error) {
                return $error->getMessage();
            }
        };

        $this->assertHas('reload PHP', $new->run($count));
        $this->assertHas('reload PHP', $new->command('check')->output());
        $this->assertSame(1, $new->status()['store']['format']);
        $this->assertTrue($old->run(static fn() => tally_hit('/page')));

        $oldWorker->stop();
        $this->assertSame(1, $new->run($count));
        $this->assertStringNotContainsString('reload PHP', $new->command('check')->output());
        $this->assertFalse($old->run(static fn() => tally_hit('/page')));
        $this->assertSame(6, $new->run(static fn() => tally_hits('/page')));
        $this->assertSound($new);
    }
}
