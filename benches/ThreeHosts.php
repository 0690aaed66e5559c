<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\Deployment;
use Tests\Support\RedisServer;
use Tests\Support\Site;

/** Pages on php-fpm hosts of eight workers behind nginx: three hosts, unless fewer are asked for. */
final class ThreeHosts
{
    private const WORKERS = 8;
    private const SETTINGS = [
        'zend_extension' => 'opcache',
        'opcache.file_update_protection' => 0,
        'opcache.validate_timestamps' => 0,
        // Or else phpredis sends an ECHO whenever a request takes up a kept connection.
        'redis.pconnect.echo_check_liveness' => 0
    ];

    /** How many requests `rate` has made. */
    public int $requests = 0;
    private readonly Deployment $deployment;

    /** @param array<string, string> $pages The code of each, by its name. It must set `$isRight`. */
    public function __construct(private readonly Site $site, array $pages, private readonly int $hosts = 3)
    {
        foreach ($pages as $name => $code) {
            $site->write("www/$name.php", "<?php $code\n\$isRight || http_response_code(500);");
        }
        $site->extensions = RedisServer::EXTENSIONS;
        $this->deployment = new Deployment($site, "$site->folder/www", $hosts, self::WORKERS, settings: self::SETTINGS);
    }

    /** Requests a second, with a request under way for each worker. */
    public function rate(string $page, int $seconds): float
    {
        $served = $this->deployment->load("/$page.php", $this->hosts * self::WORKERS, $seconds)->result();
        // A call that fails may well be quicker than one that works.
        if ($served['failed'] > 0 || $served['requests'] === 0) {
            throw new \RuntimeException("$page: " . json_encode($served) . " {$this->site->log()}");
        }
        $this->requests += $served['requests'];
        return $served['rate'];
    }

    /** Has the workers compile a page and connect. The first answers may be degraded. */
    public function warmUp(string $page): void
    {
        $this->deployment->load("/$page.php", $this->hosts * self::WORKERS, 1)->result();
    }

    /** What a page prints. The hosts take turns. */
    public function body(string $page, string $query = ''): string
    {
        $response = $this->deployment->send('198.18.0.1', "/$page.php?$query")();
        if ($response['status'] !== 200) {
            throw new \RuntimeException("$page: {$response['body']} {$this->site->log()}");
        }
        return explode("\r\n\r\n", $response['body'], 2)[1];
    }
}
