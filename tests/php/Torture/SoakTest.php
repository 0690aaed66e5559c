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
    /** It adds a byte to the file `served` for each hit, and now and then ends in a fatal error. */
    private const PAGE = <<<'PHP'
        <?php
        lazyRecordHit();
        file_put_contents('{served}', '.', FILE_APPEND);
        tally_hit('k' . mt_rand(0, 500));
        tally_limit('ip' . mt_rand(), 5, 1);
        InitCEvent(1, 'e', 2, 9);
        ShiftCEvent(1, 'e');
        echo tally_hits('k0');
        if (mt_rand(0, 5000) === 0) {
            ini_set('log_errors', 0);
            missing();
        }
        PHP;
    /** The site's own function of that name must never run, since Tally takes it over. */
    private const PRELOAD = '<?php function lazyRecordHit() { exit; } tally_hit("preloaded");';
    /** The first pool recycles its workers, and the second never does. */
    private const POOLS = ['' => "pm.max_requests=300\n[global]\nprocess_control_timeout=20s", 'steady' => ''];

    public function testPhpFpmUnderLoadThroughReloadsRecyclingPreloadingAndADatabaseRestart(): void
    {
        $server = ( new MysqlServer() )->start();
        $site = new Site(['auto_flush' => 1, 'opcache.preload_user' => 'www-data'], $server->create());
        $site->settings['opcache.preload'] = $site->write('preload.php', self::PRELOAD);
        $site->settings['zend_extension'] = 'opcache';
        $served = $site->write('served', '');
        chmod($served, 0666);
        $web = WebServer::fpm($site, ['page.php' => str_replace('{served}', $served, self::PAGE)], self::POOLS);
        $seconds = Machine::scale(30, 600);

        $load = self::startLoad($web, 'page.php', $seconds / 2);
        foreach (['reload', 'restart the database', 'reload', 'reload'] as $upset) {
            sleep($seconds / 10);
            if ($upset === 'reload') {
                $web->php->signal(SIGUSR2);
            } else {
                $server->kill();
                $server->start();
            }
        }
        $this->assertSame(0, $load->wait($seconds));

        $warm = self::loadAndMeasureSteadyWorkers($web, $seconds / 6);
        $end = self::loadAndMeasureSteadyWorkers($web, $seconds / 3);
        $this->assertLessThan($warm['memory'] + 1024, $end['memory'], 'memory in KiB');
        $this->assertLessThanOrEqual($warm['descriptors'], $end['descriptors'], 'descriptors');

        $web->php->stop();
        $site->with(['opcache.preload' => ''])->flush();
        $site->database->close();
        $pages = strlen(file_get_contents($served));
        $this->assertGreaterThan(5000, $pages);
        $keyedHits = $site->database->number("SELECT SUM(`count`) FROM tally_hits WHERE name LIKE 'k%'");
        $this->assertSame([$pages, $pages], [$site->database->siteHits(), $keyedHits]);
        $fpmLog = file_get_contents("$site->folder/fpm.log");
        $this->assertDoesNotMatchRegularExpression('/SIGSEGV|SIGBUS|SIGABRT/', $fpmLog);
        $this->assertSound($site);
        Machine::report(
            "$pages pages; private memory {$warm['memory']} then {$end['memory']} KiB; "
            . "descriptors {$warm['descriptors']} then {$end['descriptors']}"
        );
    }

    private static function startLoad(WebServer $web, string $path, int $seconds): Process
    {
        return new Process(['wrk', '-t1', '-c4', "-d{$seconds}s", "http://127.0.0.1:$web->port/$path"]);
    }

    /** @return array{memory: int, descriptors: int} The most that any of them holds once it is idle again. */
    private static function loadAndMeasureSteadyWorkers(WebServer $web, int $seconds): array
    {
        $load = self::startLoad($web, 'steady/page.php', $seconds);
        if ($load->wait($seconds + 30) !== 0) {
            throw new \RuntimeException("wrk failed: {$load->errors()}");
        }
        sleep(1);
        $memory = [];
        $descriptors = [];
        foreach ($web->workers() as $pid) {
            if (str_contains(file_get_contents("/proc/$pid/cmdline"), 'poolsteady')) {
                $memory[] = Machine::privateMemory((int) $pid);
                $descriptors[] = count(glob("/proc/$pid/fd/*"));
            }
        }
        return ['memory' => max($memory), 'descriptors' => max($descriptors)];
    }
}
