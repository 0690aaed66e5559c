<?php

namespace Tests\Torture;

use Tests\Support\Machine;
use Tests\Support\MysqlServer;
use Tests\Support\Process;
use Tests\Support\Site;
use Tests\Support\TestCase;
use Tests\Support\WebServer;

final class SoakTest extends TestCase
{
    public function testPhpFpmUnderLoadThroughReloadsRecyclingPreloadingAndADatabaseRestart(): void
    {
        $server = ( new MysqlServer() )->start();
        $site = new Site(['auto_flush' => 1, 'opcache.preload_user' => 'www-data'], $server->create());
        $site->settings['opcache.preload'] = $site->write(
            'preload.php',
            '<?php function lazyRecordHit() { exit; } tally_hit("preloaded");'
        );
        $site->settings['zend_extension'] = 'opcache';
        $served = $site->write('served', '');
        chmod($served, 0666);
        $page = "<?php lazyRecordHit(); file_put_contents('$served', '.', FILE_APPEND);
            tally_hit('k' . mt_rand(0, 500));
            tally_limit('ip' . mt_rand(), 5, 1); InitCEvent(1, 'e', 2, 9); ShiftCEvent(1, 'e'); echo tally_hits('k0');
            if (mt_rand(0, 5000) === 0) { ini_set('log_errors', 0); missing(); }";
        $web = WebServer::fpm(
            $site,
            ['page.php' => $page],
            ['' => "pm.max_requests=300\n[global]\nprocess_control_timeout=20s", 'steady' => '']
        );
        $seconds = Machine::scale(30, 600);
        $load = fn($path, $seconds) => new Process([
            'wrk',
            '-t1',
            '-c4',
            "-d{$seconds}s",
            "http://127.0.0.1:$web->port/$path"
        ]);

        $churn = $load('page.php', $seconds / 2);
        for ($step = 1; $step <= 4; $step++) {
            usleep($seconds * 100000);
            $step === 2 ? $server->kill() ?? $server->start() : $web->php->signal(SIGUSR2);
        }
        $this->assertSame(0, $churn->wait($seconds));

        // Workers that are never recycled, measured once they are warm and again at the end.
        $measure = function () use ($web) {
            $steady = array_filter($web->workers(), fn($pid) => str_contains(
                file_get_contents("/proc/$pid/cmdline"),
                'poolsteady'
            ));
            $private = fn($pid) => preg_match('/RssAnon:\s+(\d+)/', file_get_contents("/proc/$pid/status"), $found)
                ? (int) $found[1]
                : 0;
            return [
                max(array_map($private, $steady)),
                max(array_map(fn($pid) => count(glob("/proc/$pid/fd/*")), $steady))
            ];
        };
        $warm = $load('steady/page.php', $seconds / 6)->wait($seconds) ?: sleep(1) ?: $measure();
        $end = $load('steady/page.php', $seconds / 3)->wait($seconds) ?: sleep(1) ?: $measure();
        $this->assertLessThan($warm[0] + 1024, $end[0], 'memory in KiB');
        $this->assertLessThanOrEqual($warm[1], $end[1], 'descriptors');

        $web->php->stop();
        $site->with(['opcache.preload' => ''])->flush();
        $site->database->close();
        $this->assertGreaterThan(5000, $pages = strlen(file_get_contents($served)));
        $this->assertSame([$pages, $pages], [
            $site->database->siteHits(),
            $site->database->number("SELECT SUM(`count`) FROM tally_hits WHERE name LIKE 'k%'")
        ]);
        $this->assertDoesNotMatchRegularExpression(
            '/SIGSEGV|SIGBUS|SIGABRT/',
            file_get_contents("$site->folder/fpm.log")
        );
        $this->assertSound($site);
        getenv('TALLY_TORTURE')
            && fwrite(
                STDERR,
                "\n$pages pages; private memory $warm[0] then $end[0] KiB; descriptors $warm[1] then $end[1]\n"
            );
    }
}
