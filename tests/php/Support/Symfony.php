<?php

namespace Tests\Support;

/** tests/apps/symfony, for tests that need no web server. */
final class Symfony
{
    /**
     * Gives the site's scripts `kernel()`, which boots the application. Its container is compiled at the first call,
     * and its log is the site's. Each of `$settings` is a file of YAML.
     */
    public static function install(Site $site, string ...$settings): Site
    {
        static $installed = null;
        $installed ??= Frameworks::application('symfony');
        $folder = Machine::folder('symfony');
        Process::run(['cp', '-rT', $installed, $folder]);
        foreach ($settings as $number => $text) {
            file_put_contents("$folder/$number.yaml", $text);
        }
        file_put_contents("$folder/script.php", <<<'PHP'
            <?php
            require __DIR__ . '/autoload.php';
            function kernel(string $environment = 'tally', bool $debug = false): App\Kernel
            {
                $kernel = new App\Kernel($environment, $debug);
                $kernel->boot();
                return $kernel;
            }
            PHP);
        $site->settings['auto_prepend_file'] = "$folder/script.php";
        Frameworks::equip($site)->settings['display_errors'] = 'stderr';
        return $site;
    }

    /** The YAML of a firewall's `login_throttling`, with Tally's limiter. */
    public static function throttling(string $settings, string $firewall = 'main'): string
    {
        $throttling = "{limiter: Tally\\Symfony\\LoginLimiter, $settings}";
        return "security: {firewalls: {{$firewall}: {login_throttling: $throttling}}}\n";
    }

    /** The YAML that puts the application's cache on this Redis. */
    public static function cacheOn(RedisServer $redis): string
    {
        return "framework: {cache: {app: cache.adapter.redis, default_redis_provider: 'redis://$redis->socket'}}\n";
    }

    /** The site on three hosts, each with a store of its own. */
    public static function hosts(Site $site): array
    {
        return array_map(fn(string $name) => $site->with(['site' => $name]), ['one', 'two', 'three']);
    }
}
