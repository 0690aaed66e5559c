<?php

namespace Tests\Api;

use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\Site;
use Tests\Support\StoreFile;
use Tests\Support\TestCase;
use Tests\Support\WebServer;

/** A store of format 1, which a process of 0.1.0 has open when this release arrives. */
final class MigrationTest extends TestCase
{
    /** What such a process does to the file. `Upgrade/PackageUnderLoadTest` has a real one. */
    private const OLD_PROCESS = <<<'PYTHON'
        import fcntl, sys, time
        store = open(sys.argv[1], 'r+')
        fcntl.lockf(store, fcntl.LOCK_EX, 1, 2 ** 61 + 12345)
        print('ready', flush=True)
        time.sleep(600)
        PYTHON;

    private static function startOldProcess(Site $site): Process
    {
        $site->run(static fn() => [tally_hit(), tally_flush()]);
        StoreFile::of($site)->setFormat(1);
        $process = new Process(['/usr/bin/python3', '-c', self::OLD_PROCESS, $site->store()]);
        Machine::waitFor('the old process', fn() => $process->output() !== '');
        return $process;
    }

    /** @group quick */
    public function testMeanwhileHitsAreCountedLimitsHoldAndCheckSaysToReload(): void
    {
        $site = $this->site();
        $old = self::startOldProcess($site);
        $before = StoreFile::of($site)->bytes();

        $site->run(static fn() => [tally_hit('/page', 5), tally_flush(), tally_hit('/page', 2)]);
        $this->assertSame(7, $site->run(static fn() => tally_hits('/page')));
        $verdicts = $site->run(static fn() => times(2, fn() => get_object_vars(tally_limit('key', 1, 600))));
        $this->assertSame([true, false], array_column($verdicts, 'allowed'));
        $this->assertSame([true, true], array_column($verdicts, 'degraded'));
        $this->assertHas('reload PHP', $site->command('check')->output());
        $this->assertTrue($before === StoreFile::of($site)->bytes());

        $old->stop();
        // The first read leaves a cached count, which lacks what the interim store has not flushed.
        $counts = $site->run(static fn() => [tally_hits('/page'), tally_flush(), tally_hits('/page')]);
        $this->assertSame([7, 7], [$counts[2], $site->database->keyedHits()]);
        $this->assertSame(2, $site->status()['store']['format']);
        $this->assertFileDoesNotExist("{$site->store()}.interim");
        $this->assertStringNotContainsString('reload PHP', $site->command('check')->output());
    }

    public function testACountThatLacksTheHitsOfTheOtherStoreIsDegraded(): void
    {
        $site = $this->site();
        $old = self::startOldProcess($site);
        $read = static fn() => [tally_hits('/page'), tally_degraded()];
        $site->run(static fn() => tally_hit('/page', 7));
        $this->assertSame([7, true], $site->run($read));

        $old->stop();
        $this->assertSame([0, true], $site->run($read));
        $this->assertSame(7, $site->status()['backlog']['hits']);
        $site->flush();
        $this->assertSame([7, false], $site->run($read));
    }

    public function testAKeyIsNotForgottenWhileItsHitsCouldComeBack(): void
    {
        $site = $this->site();
        $old = self::startOldProcess($site);
        $site->run(static fn() => tally_hit('/page', 7));
        $this->assertHas('has not finished', $site->command('forget', '/page')->errors());
        $old->stop();
        $this->assertHas('has not finished', $site->command('forget', '/page')->errors());

        $site->flush();
        $site->run(static fn() => [tally_forget('/page'), tally_flush()]);
        $this->assertSame([], $site->database->hitsByKey());
    }

    /** @group mariadb */
    public function testAMoveCarriesWhatWasRecordedMeanwhile(): void
    {
        $site = $this->site();
        $old = self::startOldProcess($site);
        $site->run(static fn() => tally_hit('/page', 7));
        $old->stop();

        $server = $this->site('mysql');
        $moved = $site->with(['database' => $server->settings['database']]);
        $this->assertSame(0, $moved->command('move')->wait());
        $this->assertSame(['/page' => 7], $server->database->hitsByKey());
    }

    /**
     * @dataProvider databases
     * @group fpm
     */
    public function testAfterwardsWebRequestsAloneSaveWhatWasRecordedMeanwhile(string $database): void
    {
        $site = $this->site($database);
        $site->settings['sendmail_path'] = "test -e $site->folder/is-up && cat > $site->folder/mail-$$";
        $old = self::startOldProcess($site);
        $site->run(static fn() => [tally_hit('/script', 3), tally_notify('key', 1, 60, 'ann@example.org', 'Kept')]);
        $page = '<?php tally_freeze_time(time() + $_GET["late"]); echo (int) tally_hit("/page");';
        $web = WebServer::fpm($site->with(['auto_flush' => 3600]), ['page.php' => $page]);
        $this->assertSame('1', $web->body('/page.php?late=0'));
        $this->assertSame([], $site->database->hitsByKey());

        $old->stop();
        touch("$site->folder/is-up");
        $pages = 1;
        Machine::waitFor('the interim store to go', function () use ($web, $site, &$pages) {
            $pages += (int) $web->body('/page.php?late=' . 3600 * $pages);
            return !file_exists("{$site->store()}.interim") && $site->sentMail() !== [];
        });
        $this->assertSame([3, $pages], $site->run(static fn() => [tally_hits('/script'), tally_hits('/page')]));
        $this->assertCount(1, $site->sentMail());
    }
}
