<?php

namespace Tests\Torture;

use Tests\Support\Machine;
use Tests\Support\TestCase;

final class KillTest extends TestCase
{
    private const WRITERS = 4;
    private const LIMIT = 10000;

    public function testRandomKillsAndStopsLoseAndDoubleNothing(): void
    {
        $site = $this->site('mysql', ['max_size' => '32M']);
        $site->extensions[] = 'shmop';
        // Writers count in shared memory, so that they spend their time in Tally and not the kernel.
        $board = shmop_open($key = random_int(1, 1 << 30), 'n', 0600, 16 * 64);
        $slot = fn($n) => array_values(unpack('P2', shmop_read($board, 64 * $n, 16)));
        $script = $site->write('writer.php', '<?php [, $key, $slot, $id] = $argv;
            $board = shmop_open((int) $key, "w", 0, 0);
            for ($hits = $allowed = 0; ; shmop_write($board, pack("PP", $hits, $allowed), 64 * $slot)) {
                if ($slot >= '
        . self::WRITERS
        . ') { shmop_write($board, pack("P", 1), 64 * $slot); try { tally_flush();
            } catch (Tally\Exception) {} continue; }
                $hits += (int) tally_hit("writer$id");
                $allowed += (int) (($verdict = tally_limit("shared" . intdiv($id, 50), '
        . self::LIMIT
        . ', 99999))->allowed && !$verdict->degraded);
                tally_hit("churn" . mt_rand(0, 2000));
                tally_allow("brief" . mt_rand(0, 20000), 9, 1);
            }');
        [$running, $acknowledged, $allowed, $kills] = [[], [], [], Machine::scale(300, 10000)];
        $start = function ($n, $id) use ($site, $script, $key, $board) {
            shmop_write($board, pack('PP', 0, 0), 64 * $n);
            return [$site->php([$script, $key, $n, $id], $id % 4 ? [] : ['unshare', '--pid', '--fork']), $id];
        };
        $pid = fn($process, $id) => $id % 4
            ? $process->pid
            : (int) file_get_contents("/proc/$process->pid/task/$process->pid/children");
        for ($id = 0; $running || $id === 0; $id++) {
            $n = $id <= ( self::WRITERS + 1 ) ? $id : array_rand($running);
            if (isset($running[$n])) {
                [$process, $old] = $running[$n];
                Machine::waitFor('progress', fn() => $slot($n)[0] > 0);
                usleep(mt_rand(0, 3000));
                if (( $id % 25 ) === 0) {
                    posix_kill($pid($process, $old), SIGSTOP) && usleep($id % 100 ? 20000 : 700000);
                    // Half go on, which would do harm if a lock had been taken from them meanwhile.
                    mt_rand(0, 1) && posix_kill($pid($process, $old), SIGCONT) && usleep(20000);
                }
                $this->assertTrue(
                    $process->isRunning() && posix_kill($pid($process, $old), SIGKILL),
                    $process->errors()
                );
                $process->wait();
                if ($n < self::WRITERS) {
                    $acknowledged["writer$old"] = $slot($n)[0];
                    $allowed[intdiv($old, 50)] = ( $allowed[intdiv($old, 50)] ?? 0 ) + $slot($n)[1];
                }
                unset($running[$n]);
            }
            $id < $kills && ( $running[$n] = $start($n, $id) );
        }
        shmop_delete($board);

        $site->flush();
        $stored = $site->database->hitsByKey();
        array_walk($acknowledged, fn($hits, $writer) => $this->assertBetween(
            $hits,
            $hits + 1,
            $stored[$writer] ?? 0,
            $writer
        ));
        $this->assertBetween(self::LIMIT - 50, self::LIMIT, max($allowed), 'allowed');
        $this->assertSound($site);
        $status = $site->run(static fn() => tally_freeze_time(time() + 999999) ?? tally_flush() ? tally_status() : []);
        $this->assertGreaterThan($kills / 50, $status['store']['repairs'], 'too few died holding a lock');
        $this->assertSame(0, array_sum($status['store']['kinds']), 'room has leaked');
        $this->assertLessThan(140 * 4096, $status['store']['used'], 'room has leaked');
        $this->assertStringNotContainsString('damaged', $site->log());
        getenv('TALLY_TORTURE')
            && fwrite(
                STDERR,
                "\n$kills kills, {$status['store']['repairs']} takeovers, " . array_sum($acknowledged) . " hits\n"
            );
    }
}
