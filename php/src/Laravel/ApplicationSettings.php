<?php

declare(strict_types=1);

namespace Tally\Laravel;

use Illuminate\Contracts\Config\Repository as Config;
use Illuminate\Contracts\Foundation\Application;
use Illuminate\Contracts\Http\Kernel;
use Tally\Supply\Settings;
use Tally\Supply\Url;

/**
 * Tells Tally of the application's database, limiter's Redis, mail server, zone, proxies and key.
 *
 * @internal
 */
final class ApplicationSettings
{
    private readonly Settings $settings;
    private readonly Config $config;

    public function __construct(private readonly Application $app)
    {
        /** @var Config $config */
        $config = $app->make('config');
        $this->config = $config;
        $this->settings = new Settings();
        $this->readDatabase();
        $this->readRedis();
        $this->settings->mail($this->mailServer(), (string) $config->get('mail.from.address'));
        $this->settings->zone((string) $config->get('app.timezone') ?: date_default_timezone_get());
        $this->settings->secret((string) $config->get('app.key'));
    }

    /** It is called again once the providers have booted, since one of them may name the proxies. */
    public function supply(): void
    {
        $this->readProxies();
        /** @var array<string, scalar|list<string>|null> $overrides */
        $overrides = $this->config->get('tally.settings') ?? [];
        $overrides += $this->lastSeen();
        if ($this->isATest()) {
            $this->settings->supplyForTests($overrides);
        } else {
            $this->settings->supply($overrides);
        }
    }

    private function isATest(): bool
    {
        return $this->app->runningInConsole() && $this->app->runningUnitTests();
    }

    /** Only Tally's throttle has a reason to share Laravel's Redis, and `'always'` has said that there is one host. */
    private function readRedis(): void
    {
        /** @var mixed $throttle */
        $throttle = $this->config->get('tally.throttle', true);
        $isChosen = $this->config->get('tally.settings.cluster_store') !== null;
        if (!$throttle || $throttle === 'always' || $isChosen || $this->isATest()) {
            return;
        }
        // Most applications have another cache, and load no class for this.
        $store = (string) ($this->config->get('cache.limiter') ?? $this->config->get('cache.default'));
        $isRedis = $this->config->get("cache.stores.$store.driver") === 'redis';
        $found = $isRedis ? LimitersRedis::find($this->config, $this->app->version()) : null;
        if ($found !== null) {
            $key = (string) $this->config->get('app.key');
            $this->settings->redis($found->connection->redis, $found->connection->prefixes[0], $key);
            $this->app->instance(LimitersRedis::class, $found);
        }
    }

    private function readDatabase(): void
    {
        $connection = $this->connection();
        if ($connection !== []) {
            $url = Url::ofDatabase($connection, $this->app->basePath());
            $prefix = (string) ($connection['prefix'] ?? '');
            $this->settings->database($url, (string) $this->config->get('app.name'), $prefix);
        }
    }

    /** @return array<array-key, mixed> The default one, as it is for writing. */
    private function connection(): array
    {
        $name = 'database.connections.' . (string) $this->config->get('database.default');
        return ($this->section("$name.write.0") ?: $this->section("$name.write")) + $this->section($name);
    }

    /** Of a group of mailers, the first that is SMTP. */
    private function mailServer(): ?string
    {
        // Before Laravel 7, the file had one mailer. Laravel still takes that.
        $hasOne = $this->config->get('mail.driver') !== null;
        $default = $hasOne ? 'mail' : 'mail.mailers.' . (string) $this->config->get('mail.default');
        $paths = [$default];
        foreach (array_filter($this->section("$default.mailers"), is_string(...)) as $name) {
            $paths[] = "mail.mailers.$name";
        }
        foreach (array_map($this->section(...), $paths) as $mailer) {
            $url = Url::ofMailServer($mailer + ['driver' => $mailer['transport'] ?? '']);
            if ($url !== null) {
                return $url;
            }
        }
        return null;
    }

    /** Laravel has no public way to ask for them before its middleware has run. */
    private function readProxies(): void
    {
        if (!$this->app->resolved(Kernel::class)) {
            return;
        }
        /** @var list<mixed> $classes */
        $classes = self::hidden($this->app->make(Kernel::class), 'middleware') ?? [];
        foreach (array_filter($classes, is_string(...)) as $class) {
            if (str_ends_with($class, '\TrustProxies')) {
                /** @var object $middleware */
                $middleware = $this->app->make($class);
                $this->settings->proxies(
                    self::hidden($middleware, 'proxies') ?: $this->config->get('trustedproxy.proxies'),
                    (int) (self::hidden($middleware, 'getTrustedHeaderNames') ?? -1),
                );
            }
        }
    }

    /** What an object's protected method of this name gives, or else its property. */
    private static function hidden(mixed $object, string $name): mixed
    {
        return match (true) {
            !is_object($object) => null,
            method_exists($object, $name) => (new \ReflectionMethod($object, $name))->invoke($object),
            property_exists($object, $name) => (new \ReflectionProperty($object, $name))->getValue($object),
            default => null,
        };
    }

    /** @return array<array-key, mixed> Empty if the configuration has no such array. */
    private function section(string $path): array
    {
        /** @var mixed $section */
        $section = $this->config->get($path);
        return is_array($section) ? $section : [];
    }

    /** @return array<string, string> The settings for the middleware `tally.seen`. */
    private function lastSeen(): array
    {
        $names = explode('.', (string) $this->config->get('tally.last_seen'), 2);
        if (count($names) < 2) {
            return [];
        }
        $connection = $this->connection();
        // Only then does MySQL know which instant the application's dates are.
        $isMysql = in_array($connection['driver'] ?? '', ['mysql', 'mariadb'], true);
        $setsMysqlsZone = $isMysql && isset($connection['timezone']);
        return [
            'members_table' => (string) ($connection['prefix'] ?? '') . $names[0],
            'members_id_column' => 'id',
            'members_seen_column' => $names[1],
            'members_seen_format' => $setsMysqlsZone ? 'datetime' : 'datetime-local',
            'members_hits_column' => 'none',
        ];
    }
}
