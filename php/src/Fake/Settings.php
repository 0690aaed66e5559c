<?php

declare(strict_types=1);

namespace Tally\Fake;

/**
 * What tally_configure() was given. The fake acts on the site and the time zone.
 *
 * @internal
 */
final class Settings
{
    public const OF_APPLICATIONS = [
        'database', 'table_prefix', 'site', 'auto_flush', 'busy_load', 'timezone', 'keep_days', 'keep_totals',
        'fail_open', 'trusted_proxies', 'proxy_header', 'secret', 'cluster', 'cluster_store', 'smtp', 'mail_from',
        'webhooks', 'admin_email', 'alert_email', 'members_table', 'members_id_column', 'members_seen_column',
        'members_seen_format', 'members_hits_column', 'members_fields', 'session_keys', 'expiry_hosts',
        'expiry_owner_domains', 'expiry_exclude', 'expiry_webmaster', 'expiry_clear',
    ];

    /** @var array<string, string|null> */
    private static array $supplied = [];

    /** @param array<array-key, mixed> $settings */
    public static function supply(array $settings): void
    {
        $texts = [];
        foreach (array_keys($settings) as $name) {
            $isKnown = in_array($name, self::OF_APPLICATIONS, true);
            Check::that($isKnown, "\$settings has \"$name\", which is no setting of an application's");
            $texts[(string) $name] = self::text((string) $name, $settings[$name]);
        }
        $isAnotherSite = isset($texts['site'], self::$supplied['site']) && $texts['site'] !== self::$supplied['site'];
        self::$supplied = $isAnotherSite ? $texts : $texts + self::$supplied;
    }

    /** Empty if it is not set. PHP keeps the lines of php.ini that no extension has claimed. */
    public static function get(string $name): string
    {
        $ofServer = get_cfg_var("tally.$name") ?: getenv('TALLY_' . strtoupper($name));
        return is_string($ofServer) && $ofServer !== '' ? $ofServer : self::$supplied[$name] ?? '';
    }

    private static function text(string $name, mixed $value): ?string
    {
        if (is_array($value) && array_is_list($value) && array_filter($value, is_string(...)) === $value) {
            /** @var list<string> $value */
            return implode(', ', $value);
        }
        $mistake = "\$settings[\"$name\"] must be a scalar, a list of strings or null";
        Check::that(is_scalar($value) || $value === null, $mistake);
        return is_scalar($value) ? (string) $value : null;
    }
}
