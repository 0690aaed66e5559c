<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\Machine;
use Tests\Support\MysqlServer;
use Tests\Support\Site;
use Tests\Support\WebServer;
use Tests\Support\WordPress;

/** What Tally adds to a page of a real application, on PHP 8.4 and one php-fpm worker with OPcache. */
final class Frameworks
{
    public static function run(): void
    {
        self::onTheNewest(LaravelThrottle::onOneHost(...), self::wordPress(...));
    }

    public static function onThreeHosts(): void
    {
        self::onTheNewest(LaravelThrottle::onThreeHosts(...));
    }

    private static function onTheNewest(\Closure ...$benchmarks): void
    {
        $newest = [
            'TALLY_FRAMEWORKS' => 'forky',
            'TALLY_PHP' => '/opt/tally-tests/php-8.4/php',
            'TALLY_EXTENSION' => Machine::ROOT . '/target/php-8.4/release/libtally.so',
        ];
        array_walk($newest, fn($value, $name) => putenv("$name=$value"));
        array_map(call_user_func(...), $benchmarks);
        array_map(putenv(...), array_keys($newest));
    }

    public static function site(): Site
    {
        return new Site(['testing' => 0], MysqlServer::shared()->create());
    }

    public static function serveAsInProduction(Site $site, WebServer $web): WebServer
    {
        $site->settings['opcache.validate_timestamps'] = 0;
        $web->restart();
        return $web;
    }

    /**
     * Each round asks for both pages, and the median of the rounds' differences counts.
     *
     * @return array{float, float} The seconds of the first page, and how many more the second takes.
     */
    private static function difference(WebServer $web, string $without, string $with, int $rounds): array
    {
        $seconds = function (string $path) use ($web): float {
            $started = hrtime(true);
            $web->body($path);
            return (hrtime(true) - $started) / 1e9;
        };
        $bases = $differences = [];
        for ($round = 0; $round < $rounds; $round++) {
            $times = [];
            foreach ($round % 2 === 0 ? [$without, $with] : [$with, $without] as $path) {
                $times[$path] = $seconds($path);
            }
            $bases[] = $times[$without];
            $differences[] = $times[$with] - $times[$without];
        }
        return [Table::median($bases), Table::median($differences)];
    }

    private static function wordPress(): void
    {
        $wp = new WordPress(self::site(), workers: 1);
        $wp->configure(['WP_DEBUG' => false]);
        [$post] = $wp->publish(['post_title' => 'A post', 'post_content' => str_repeat('<p>Some text.</p>', 50)]);
        $wp->addCode('add_filter("option_active_plugins", fn($all) => $_GET["plugin"] ?? 1 ? $all : []);
            add_action("shutdown", fn() => print "\n" . get_num_queries());');
        $web = self::serveAsInProduction($wp->site, $wp->web);
        [$without, $with] = ["/?p=$post&plugin=0", "/?p=$post&plugin=1"];

        [$page, $added] = self::difference($web, $without, $with, rounds: 1000);
        $share = sprintf('%.2f%%', 100 * $added / $page);
        $isMet = $added < $page / 100;
        $beside = 'the page, ' . Table::time($page);
        Table::row('added to a WordPress post', Table::time($added), $beside, $share, 'under 1%', $isMet);

        [$ours, $theirs] = array_map(fn($path) => trim(strrchr($web->body($path), "\n")), [$with, $without]);
        Table::row("the post's queries", $ours, "without the plugin, $theirs", '', 'the same', $ours === $theirs);

        $beacon = $wp->beaconOf($with);
        $times = [];
        for ($n = 0; $n < 500; $n++) {
            $started = hrtime(true);
            $wp->report($beacon) === 204 || throw new \RuntimeException('the beacon has refused');
            $times[] = (hrtime(true) - $started) / 1e9;
        }
        Table::faster('the beacon', Table::median($times), 'the page', $page, target: null);
    }
}
