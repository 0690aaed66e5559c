<?php

namespace Tests\Command;

use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\Site;
use Tests\Support\TestCase;

/** The commands that run until they are stopped. */
final class StopTest extends TestCase
{
    private const AS_PID_1 = ['unshare', '--pid', '--fork', '--kill-child'];

    private function start(Site $site, array $words, array $wrapper = []): Process
    {
        $process = $site->php([Machine::ROOT . '/php/bin/tally', ...$words], $wrapper);
        Machine::waitFor('the command', fn() => $process->output() . $process->errors());
        return $process;
    }

    private function signalChild(Process $parent, int $signal): void
    {
        posix_kill((int) file_get_contents("/proc/$parent->pid/task/$parent->pid/children"), $signal);
    }

    public static function signals(): array
    {
        return ['TERM' => [SIGTERM], 'INT' => [SIGINT], 'QUIT' => [SIGQUIT]];
    }

    /** @dataProvider signals */
    public function testTheFlusherOfAContainerFlushesOnceMoreAndExits(int $signal): void
    {
        $site = $this->site(settings: ['disable_functions' => 'pcntl_signal']);
        $site->run(static fn() => tally_hit());
        $flusher = $this->start($site, ['flush', '--every', 3600], self::AS_PID_1);
        $site->run(static fn() => tally_hit('', 10));

        $this->signalChild($flusher, $signal);

        $this->assertSame([0, 11], [$flusher->wait(10), $site->database->siteHits()]);
    }

    public function testTheLastFlushDoesNotWaitForAnIdleServer(): void
    {
        $site = $this->site(settings: ['busy_load' => 0]);
        $site->run(static fn() => tally_hit());
        $flusher = $this->start($site, ['flush', '--every', 3600, '--if-idle']);
        $this->assertExit(0, $flusher->signal(SIGTERM));
        $this->assertSame(1, $site->database->siteHits());
    }

    public function testALastFlushThatFailsShowsInTheExitCode(): void
    {
        $site = $this->site(settings: ['database' => $this->deadDatabase()]);
        $site->run(static fn() => tally_hit());
        $this->assertExit(1, $this->start($site, ['flush', '--every', 3600])->signal(SIGTERM));
    }

    public function testASiteWithNoVisitorYetStopsCleanly(): void
    {
        $this->assertExit(0, $this->start($this->site(), ['flush', '--every', 3600])->signal(SIGTERM));
    }

    public function testTheDashboardOfAContainerStops(): void
    {
        $site = $this->site();
        $site->run(static fn() => tally_hit());
        $dashboard = $this->start($site, ['dashboard', '--port', 0], self::AS_PID_1);
        $this->signalChild($dashboard, SIGTERM);
        $this->assertSame([0, ''], [$dashboard->wait(10), $dashboard->errors()]);
    }
}
