<?php

namespace Tests\Api;

use Tests\Support\Process;
use Tests\Support\StoreFile;
use Tests\Support\TestCase;

final class StoreTest extends TestCase
{
    private const AS_WEB = ['setpriv', '--reuid=www-data', '--regid=www-data', '--clear-groups'];

    public function testAStoreThatRootMadeUnderAStrictUmaskIsTheGroupsAndNobodyElses(): void
    {
        $site = $this->site(settings: ['fail_open' => 0]);
        chmod($site->settings['dir'], 0775);
        $site->run(static fn() => umask(0077) && tally_hit() && tally_flush());
        $this->assertSame(2, $site->run(static fn() => tally_hit() && tally_flush() ? tally_hits() : 0, self::AS_WEB));
        $store = $site->store();
        $stranger = ['setpriv', '--reuid=nobody', '--regid=nogroup', '--clear-groups'];
        $this->assertSame([false, false], $site->run(static fn() => [tally_hit(), is_readable($store)], $stranger));
        $this->assertHas('must be in its group', $site->log());
    }

    public function testWhereRootWasFirstInAFolderOpenToAllCheckGivesARemedyThatWorks(): void
    {
        $site = $this->site(settings: ['fail_open' => 0]);
        $stores = $site->settings['dir'];
        chgrp($stores, 'root') && chmod($stores, 0777);
        $site->run(static fn() => tally_hit() && tally_flush());
        $hit = static fn() => tally_hit() && tally_flush() ? tally_hits() : 0;
        $this->assertSame(0, $site->run($hit, self::AS_WEB));
        $this->assertHas('`chgrp -R`', $site->log());
        $this->assertHas("chgrp -R www-data $stores/main", $this->assertExit(2, $site->command('check'))->output());
        Process::run(['chgrp', '-R', 'www-data', "$stores/main"]);
        $this->assertSame(2, $site->run($hit, self::AS_WEB));
        $this->assertExit(0, $site->command('check'));
    }

    public function testRootFollowsNoLinkAndOpensOnlyRegularFiles(): void
    {
        $plant = [
            'main/store' => symlink(...),
            './main/store' => link(...),
            '././main/store' => fn($target, $path) => posix_mkfifo($path, 0666),
            'main/tally.sqlite' => symlink(...),
            'main' => fn($target, $path) => rmdir($path) && symlink(dirname($target), $path)
        ];
        foreach ($plant as $name => $make) {
            $site = $this->site(settings: ['fail_open' => 0]);
            mkdir("$site->folder/stores/main");
            $make($target = $site->write('private/file', ''), "$site->folder/stores/$name");
            $this->assertMatchesRegularExpression('/^Tally.Exception: .*link/', $site->run(static fn() => attempt(
                fn() => tally_hit() + tally_flush()
            )));
            $this->assertSame([[$target], 0], [glob("$site->folder/private/*"), filesize($target)]);
        }
    }

    public function testMoreKeysThanFitAreRefusedAndTheirRoomComesBackAfterAFlush(): void
    {
        $site = $this->site(settings: ['max_size' => '4M']);
        [$first, $old, $refused, $second] = $site->run(static function () {
            $flood = fn($prefix) => array_sum(times(100000, fn($n) => tally_hit("$prefix$n")));
            return [
                $flood('a'),
                tally_hit('a0') && tally_hit(),
                tally_status()['faults']['refused'],
                tally_flush() ? $flood('b') : 0
            ];
        });
        $this->assertSame([true, 100000 - $first, $first + 1], [$old, $refused, $site->database->keyedHits()]);
        $this->assertBetween(20000, 60000, min($first, $second));
        $this->assertLessThanOrEqual(4 << 20, filesize($site->store()));
    }

    /**
     * @testWith ["200k", 0]
     *           ["1500k", 1]
     */
    public function testAFullDiskRefusesHitsWithoutASignal(string $size, int $least): void
    {
        $site = $this->site();
        $mount = [
            'unshare',
            '-m',
            'sh',
            '-c',
            "mount -t tmpfs -o size=$size tmpfs $site->folder/stores && exec \"\$@\"",
            'sh'
        ];
        [$counted, $status] = $site->run(static fn() => [
            array_sum(times(50000, fn($n) => tally_hit("k$n"))),
            tally_status()
        ], $mount);
        $this->assertBetween($least, $least * 49999, $counted);
        $this->assertSame([50000 - $counted, $counted], [$status['faults']['count'], $status['backlog']['hits'] ?? 0]);
        $this->assertHas('No space left', $site->log());
    }

    public function testANewerFormatIsRefusedAndLeftAlone(): void
    {
        $site = $this->site();
        $site->run(static fn() => tally_hit());
        $newer = StoreFile::of($site)->setFormat(3, leastWriter: 3)->bytes();
        $this->assertFalse($site->run(static fn() => tally_hit()));
        $this->assertHas('has format 3', $site->log());
        $this->assertSame(md5($newer), md5_file($site->store()));
    }

    public function testAFileTruncatedUnderARunningProcessDoesNotEndIt(): void
    {
        foreach ([0, 4096, 300000] as $length) {
            $site = $this->site();
            $store = $site->store();
            $this->assertSame(7, $site->run(static function () use ($store, $length) {
                times(5000, fn($n) => tally_hit("k$n"));
                ftruncate(fopen($store, 'r+'), $length);
                times(5000, fn($n) => tally_hit("k$n"));
                return tally_hit('after', 7) ? tally_hits('after') : 0;
            }));
            $this->assertMatchesRegularExpression('/shrank|cut short/', $site->log());
            $this->assertSound($site);
        }
    }

    public function testAStoppedHolderCostsOneBoundedWait(): void
    {
        $site = $this->site();
        $holder = $site
            ->crashingAt('word-written:1:stop')
            ->start(static fn() => tally_hit('k') && tally_hit('k'))
            ->waitUntilStopped();
        $hit = static fn() => timed(fn() => array_sum(times(100, fn() => tally_hit('k'))));
        [[$first, $waited], [$second, $again]] = [$site->run($hit), $site->run($hit)];
        $this->assertSame([0, 0], [$first, $second]);
        $this->assertBetween(0.5, 5, $waited);
        $this->assertLessThan(0.5, $again);
        $this->assertTrue($holder->signal(SIGCONT)->result());
        $this->assertSame(102, $site->run($hit)[0] + $site->run(static fn() => tally_hits('k')) - 100);
    }

    public function testAPanicFailsOneCallAndChangesNothing(): void
    {
        $site = $this->site();
        $calls = $site->crashingAt('word-written:1:panic')->run(static fn() => [
            ...times(3, fn() => tally_hit('k')),
            tally_hits('k')
        ]);
        $this->assertSame([true, false, true, 2], $calls);
        $this->assertHas('internal error', $site->log());
        $errors = $site->crashingAt('flush-committing:1:panic')->run(static fn() => [
            attempt('tally_flush'),
            tally_flush()
        ]);
        $this->assertStringStartsWith('Tally\Exception: internal error', $errors[0]);
        $this->assertSame(2, $site->database->keyedHits());
    }

    /** @dataProvider databases */
    public function testForkedChildrenShareTheStoreAndLeaveTheParentsConnectionAlone(string $database): void
    {
        $site = $this->site($database);
        $site->run(static function () {
            tally_hit('k') && tally_flush();
            foreach (
                times(
                    4,
                    fn() => pcntl_fork() ?: exit((int) !( times(5000, fn() => tally_hit('k')) && tally_flush() ))
                ) as $child
            ) {
                pcntl_waitpid($child, $status) && $status === 0 || exit(1);
            }
            tally_hit('k') && tally_flush();
        });
        $this->assertSame([20002, ''], [$site->database->keyedHits(), $site->log()]);
    }

    public function testAChildDoesNotKeepItsDeadParentsLockAlive(): void
    {
        $site = $this->site();
        $done = "$site->folder/done";
        $this->assertKilled($site->crashingAt('word-written')->start(static function () use ($done) {
            tally_hit('k');
            for ($n = 0, $isChild = pcntl_fork() === 0; $isChild && $n < 1000 && !file_exists($done); $n++) {
                usleep(10000);
            }
            $isChild || tally_hit('k');
        }));
        $this->assertSame(2, $site->run(static fn() => tally_hit('k') ? tally_hits('k') : 0));
        touch($done);
    }

    public function testFatalErrorsAndTimeOutsInTheMiddleOfUseLeaveNoLock(): void
    {
        $site = $this->site(settings: ['memory_limit' => '8M']);
        $this->assertExit(255, $site->start(static function () {
            for (set_time_limit(1); true; tally_hit('k')) {
                tally_allow('k', 5, 1);
            }
        }));
        $this->assertExit(255, $site->start(static function () {
            for ($kept = []; true; $kept[] = [tally_status(), tally_limit('k', 5, 1)]) {
                set_error_handler(fn() => tally_hit('k'));
                tally_hit(null);
            }
        }));
        $this->assertSame([true, 0], [$site->run(static fn() => tally_hit('k')), $site->status()['store']['repairs']]);
        $this->assertSound($site);
    }
}
