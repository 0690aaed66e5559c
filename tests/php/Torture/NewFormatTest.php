<?php

namespace Tests\Torture;

use Tests\Support\TestCase;

/** A store goes to format 2 when a new kind is first needed, whenever the process that takes it there dies. */
final class NewFormatTest extends TestCase
{
    public function testAnUpgradeThatIsKilledHalfwayIsFinishedByTheNextCall(): void
    {
        $site = $this->site()->onTheTestBuild();
        $site->run(static fn() => tally_hit('/page', 5));
        $count = static fn() => tally_admin('count_in_a_new_kind', ['key']);

        $this->assertKilled($site->crashingAt('upgrade-begun')->start($count));
        $this->assertSame(1, $site->status()['store']['format']);

        $this->assertSame([1, 2], [$site->run($count), $site->run($count)]);
        $this->assertSame(2, $site->status()['store']['format']);
        $this->assertSame(5, $site->run(static fn() => tally_hits('/page')));
        $this->assertSound($site);
    }
}
