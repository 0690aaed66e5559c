<?php

declare(strict_types=1);

namespace Tally\Symfony;

use Symfony\Component\DependencyInjection\ContainerInterface;
use Symfony\Component\DependencyInjection\Exception\EnvNotFoundException;
use Symfony\Component\HttpFoundation\Request;
use Tally\Supply\Settings;
use Tally\Supply\Url;

/**
 * Tells Tally of the application's database, limiters' Redis, mail server, zone, proxies and secret.
 * SettingsPass and StoragePass have found them.
 *
 * @internal
 */
final class ApplicationSettings
{
    public const OVERRIDES = 'tally.settings';
    public const DATABASE = 'tally.database';
    public const REDIS = 'tally.redis';
    public const MAILERS = 'tally.mailers';
    public const SENDER = 'tally.sender';

    private const VERSION = 'Symfony\Component\HttpKernel\Kernel::VERSION';

    public function __construct(private readonly ContainerInterface $container)
    {
    }

    public function supply(): void
    {
        $settings = new Settings();
        $this->readDatabase($settings);
        $this->readRedis($settings);
        $settings->mail($this->mailServer(), (string) $this->parameter(self::SENDER));
        $settings->zone(date_default_timezone_get());
        $settings->secret((string) $this->parameter('kernel.secret'));
        /** @var mixed $proxies */
        $proxies = $this->parameter('kernel.trusted_proxies');
        if (!in_array($proxies, [null, '', []], true)) {
            $settings->proxies($proxies, Request::getTrustedHeaderSet());
        }

        /** @var array<string, scalar|list<string>|null> $overrides */
        $overrides = $this->container->getParameter(self::OVERRIDES);
        if (PHP_SAPI === 'cli' && $this->parameter('kernel.environment') === 'test') {
            $settings->supplyForTests($overrides);
        } else {
            $settings->supply($overrides);
        }
    }

    private function readDatabase(Settings $settings): void
    {
        /** @var array<string, mixed> $doctrines */
        $doctrines = $this->parameter(self::DATABASE) ?? [];
        if (array_filter($doctrines) === []) {
            return;
        }
        $folder = (string) $this->parameter('kernel.project_dir');
        $parameters = [
            '%kernel.project_dir%' => $folder,
            '%kernel.environment%' => (string) $this->parameter('kernel.environment'),
        ];
        $config = [
            'url' => strtr((string) ($doctrines['url'] ?? ''), $parameters),
            'username' => $doctrines['user'] ?? '',
            'database' => $doctrines['dbname'] ?? $doctrines['path'] ?? '',
            'options' => $doctrines['driverOptions'] ?? [],
        ];
        $url = Url::ofDatabase($config + $doctrines, $folder);
        // The project's folder may be a release's, so the site is named after the database.
        $settings->database($url, pathinfo((string) parse_url($url, PHP_URL_PATH), PATHINFO_FILENAME));
    }

    private function readRedis(Settings $settings): void
    {
        /** @var ?array{dsn: ?string, options: array<mixed>} $connection */
        $connection = $this->parameter(self::REDIS);
        if ($connection === null) {
            return;
        }
        $sendsTheUser = version_compare((string) constant(self::VERSION), '6.4', '>=');
        $redis = RedisDsn::read((string) $connection['dsn'], $connection['options'], $sendsTheUser);
        if ($redis !== null) {
            $settings->redis($redis, '', $this->identity());
        }
    }

    /** The seed keeps Symfony's own keys apart. By default it has the folder of one release, and so is a last resort. */
    private function identity(): string
    {
        $secret = (string) $this->parameter('kernel.secret');
        $seed = (string) $this->parameter('cache.prefix.seed');
        $isOfARelease = str_contains($seed, (string) $this->parameter('kernel.project_dir'));
        return $secret !== '' && $isOfARelease ? $secret : "$secret $seed";
    }

    /** That of the default transport. Of a group such as `failover(…)`, the first that is SMTP. */
    private function mailServer(): ?string
    {
        /** @var array<string, ?string> $transports */
        $transports = $this->parameter(self::MAILERS) ?? [];
        $found = [];
        $isSmtp = preg_match('{(?<![\w+])smtps?://(?!null$)[^\s()]+}', (string) reset($transports), $found) === 1;
        return $isSmtp ? Url::ofMailServer(['url' => $found[0]]) : null;
    }

    /** Null if there is none. A variable that the application does not need here may be missing. */
    private function parameter(string $name): mixed
    {
        try {
            return $this->container->hasParameter($name) ? $this->container->getParameter($name) : null;
        } catch (EnvNotFoundException | \InvalidArgumentException) {
            return null;
        }
    }
}
