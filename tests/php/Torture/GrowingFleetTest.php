<?php

namespace Tests\Torture;

use Tests\Support\Deployment;
use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\TestCase;

/** The example site with no setting for limits but the database, while hosts are added behind its balancer. */
final class GrowingFleetTest extends TestCase
{
    private const DEFAULT_INTERVAL = 60;
    private const LIMIT = 10;
    private const VISITOR = '198.18.0.1';
    private const PAGES = [
        // Each container has a /var/lib of its own.
        'limit.php' => '<?php $verdict = (new Tally\Limit("api", ' . self::LIMIT . ', 3600))->attempt($_GET["key"]);
            echo json_encode(["host" => fileinode("/var/lib")] + (array) $verdict);',
        'busy.php' => '<?php tally_hit(); tally_allow("visitor " . mt_rand(1, 500), 3, 2); usleep(2000);'
    ];

    private Deployment $deployment;

    public function testAfterOneIntervalLimitsAndMailsAreExact(): void
    {
        $site = $this->site('server');
        $interval = Machine::scale(1, self::DEFAULT_INTERVAL);
        $settings = ['admin_email' => 'admin@example.org', 'sendmail_path' => $site->settings['sendmail_path']];
        if ($interval !== self::DEFAULT_INTERVAL) {
            $settings['auto_flush'] = $interval;
            // The hosts count as busy and put off their flushes, which a short load would not bring about.
            $settings['busy_load'] = 0.001;
        }
        $this->deployment = new Deployment($site, self::exampleSite(), later: 2, settings: $settings);
        $load = $this->deployment->load('/busy.php', connections: 4, seconds: 600);

        $this->assertAllows(self::LIMIT, 'on one host', hosts: 1);
        $this->assertSame([true, true, true], array_column($this->attempts('begun alone', 3), 'allowed'));
        $this->contact(times: 1);
        Machine::waitFor('the first mail', $site->sentMail(...));

        foreach ([2, 3] as $hosts) {
            $this->deployment->start($hosts - 1);
            Machine::waitFor('the new host', fn() => self::hostsOf($this->attempts('greeting', 6)) === $hosts);
            // The housekeeping that is then due takes a moment.
            usleep($interval * 1_000_000 + 700_000);
            $this->assertAllows(self::LIMIT, "on $hosts hosts", $hosts);
            $this->contact(times: 12);
        }
        $this->assertAllows(self::LIMIT - 3, 'begun alone', hosts: 3);
        $this->assertAllows(0, 'on one host', hosts: 3);

        $served = $load->stop()->result();
        $this->assertSame(0, $served['failed']);
        $this->assertGreaterThan(100, $served['requests']);
        // A stop sends whatever mail is still queued.
        array_map(fn($number) => $this->deployment->remove($number, SIGQUIT), [0, 1, 2]);
        $this->assertCount(2, $site->sentMail(), $site->log());
        Machine::report("exact $interval s after each new host, beside {$served['requests']} other requests");
    }

    private static function exampleSite(): string
    {
        $copy = Machine::folder('example');
        Process::run(['cp', '-r', Machine::ROOT . '/php/examples', Machine::ROOT . '/php/src', $copy]);
        foreach (self::PAGES as $name => $text) {
            file_put_contents("$copy/examples/$name", $text);
        }
        return "$copy/examples";
    }

    /** Sends so many requests at once, and returns their responses. */
    private function race(int $times, string $path, ?array $form = null): array
    {
        $pending = array_map(fn() => $this->deployment->send(self::VISITOR, $path, $form), range(1, $times));
        return array_map(fn($response) => $response(), $pending);
    }

    private function attempts(string $key, int $times): array
    {
        $responses = $this->race($times, '/limit.php?key=' . urlencode($key));
        return array_map(fn($response) => json_decode(strstr($response['body'], '{'), true), $responses);
    }

    private static function hostsOf(array $verdicts): int
    {
        return count(array_unique(array_column($verdicts, 'host')));
    }

    private function assertAllows(int $expected, string $key, int $hosts): void
    {
        $verdicts = $this->attempts($key, 6 * self::LIMIT);
        $this->assertSame($hosts, self::hostsOf($verdicts), $key);
        $this->assertNotContains(true, array_column($verdicts, 'degraded'), $key);
        $this->assertSame($expected, array_sum(array_column($verdicts, 'allowed')), $key);
    }

    private function contact(int $times): void
    {
        $responses = $this->race($times, '/contact.php', ['message' => 'Hello']);
        $this->assertSame(array_fill(0, $times, 303), array_column($responses, 'status'));
    }
}
