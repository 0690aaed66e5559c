<?php

declare(strict_types=1);

namespace Tally\Supply;

/**
 * What an integration tells Tally of its application. It runs on every page, so it builds no service.
 *
 * @internal
 */
final class Settings
{
    private const MAX_SITE_BYTES = 64;
    private const MAX_PREFIX_BYTES = 32;

    /** @var array<string, string> */
    private array $settings = [];

    /** @param string $url From Url::ofDatabase(). */
    public function database(string $url, string $site, string $prefix = ''): void
    {
        $this->settings['site'] = self::siteName($site);
        $this->settings['database'] = $url;
        // Tally's prefixes are shorter and plainer than some applications', and must still differ where theirs do.
        $isPlain = strlen($prefix) <= self::MAX_PREFIX_BYTES && preg_match('/^\w*$/D', $prefix) === 1;
        $this->settings['table_prefix'] = $isPlain ? $prefix : 't' . substr(md5($prefix), 0, 12) . '_';
    }

    /**
     * @param string $prefix The application's own, which an ACL may hold all its keys to.
     * @param string $identity Tells the application from others, and is the same on all its hosts and releases.
     */
    public function redis(Redis $redis, string $prefix, #[\SensitiveParameter] string $identity): void
    {
        // A copy for staging may have the same secret. Symfony's site is named after its database.
        $site = $this->settings['site'] ?? '';
        $id = substr(hash('sha256', "tally.prefix $site $identity"), 0, 12);
        $this->settings['cluster_store'] = $redis->url("{$prefix}tally:$id:");
    }

    /** A relay takes mail only from the application's own address. */
    public function mail(?string $url, string $from): void
    {
        if ($url !== null) {
            $this->settings['smtp'] = $url;
            $this->settings['mail_from'] = $from;
        }
    }

    /** Tally gets a hash, so that its files never hold the application's key. */
    public function secret(#[\SensitiveParameter] string $key): void
    {
        if ($key !== '') {
            $this->settings['secret'] = hash('sha256', "tally.secret $key");
        }
    }

    public function zone(string $name): void
    {
        $this->settings['timezone'] = $name;
    }

    /**
     * An application that names no proxies leaves them to Tally's default.
     *
     * @param mixed $proxies As Laravel and Symfony take them: a list, or a string with commas.
     * @param int $headers Their HEADER_* bits.
     */
    public function proxies(mixed $proxies, int $headers): void
    {
        /** @var list<?string> $entries */
        $entries = is_array($proxies) ? $proxies : explode(',', (string) $proxies);
        $words = [];
        foreach ($entries as $proxy) {
            $words[] = match (trim((string) $proxy)) {
                '*', '**' => 'peer private',
                'REMOTE_ADDR' => 'peer',
                'PRIVATE_SUBNETS', 'private_ranges' => 'private',
                default => (string) $proxy,
            };
        }
        $list = trim(implode(' ', $words));
        if ($list === '') {
            return;
        }
        $trustsForwarded = ($headers & 1) !== 0;
        $trustsForwardedFor = ($headers & 2) !== 0;
        $this->settings['trusted_proxies'] = $trustsForwarded || $trustsForwardedFor ? $list : 'none';
        $this->settings['proxy_header'] = $trustsForwardedFor ? 'X-Forwarded-For' : 'Forwarded';
    }

    /** @param array<string, scalar|list<string>|null> $overrides The application's own word. Null keeps what was found. */
    public function supply(array $overrides): void
    {
        $overrides = array_diff_key($overrides, array_filter($overrides, is_null(...)));
        $found = $this->settings;
        if (isset($overrides['database'])) {
            unset($found['table_prefix']);
        }
        if (($overrides['database'] ?? null) === '') {
            unset($found['site']);
        }
        tally_configure($overrides + $found);
    }

    /**
     * An application's tests get an embedded database of their own, and neither its Redis nor its mail server.
     *
     * @param array<string, scalar|list<string>|null> $overrides
     */
    public function supplyForTests(array $overrides): void
    {
        if (extension_loaded('tally')) {
            tally_admin('note_a_test');
        }
        unset($this->settings['cluster_store'], $overrides['cluster_store']);
        $site = ($this->settings['site'] ?? 'application') . '-tests';
        $this->supply(['site' => $site, 'database' => '', 'smtp' => ''] + $overrides);
    }

    private static function siteName(string $name): string
    {
        $plain = trim((string) preg_replace('/[^a-z\d_]+/', '-', strtolower($name)), '-');
        return substr($plain, 0, self::MAX_SITE_BYTES) ?: 'application';
    }
}
