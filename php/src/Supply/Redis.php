<?php

declare(strict_types=1);

namespace Tally\Supply;

/**
 * A Redis or Valkey that an application uses: one server, or some nodes of a Cluster.
 *
 * @internal
 */
final class Redis
{
    private const DEFAULT_PORT = 6379;
    /** Without these, Tally would check less than the application does, or could not connect. */
    private const UNSUPPORTED_SSL = ['peer_name', 'peer_fingerprint', 'passphrase', 'capath'];

    /** @param array<string, string> $options */
    private function __construct(private readonly string $address, private readonly array $options)
    {
    }

    /** A host with its port, or the path of a socket. */
    public static function place(string $host, int $port): string
    {
        if ($host === '' || str_starts_with($host, '/')) {
            return $host;
        }
        $isBareIpv6 = substr_count($host, ':') > 1 && !str_starts_with($host, '[');
        $host = $isBareIpv6 ? "[$host]" : $host;
        return preg_match('/:\d+$/D', $host) === 1 ? $host : "$host:" . ($port > 0 ? $port : self::DEFAULT_PORT);
    }

    /**
     * Null if Tally cannot connect as the application does.
     *
     * @param list<string> $places From place().
     * @param mixed $login As phpredis takes it: null, a password, or an array of a user and a password.
     * @param ?array<mixed> $ssl PHP's context options for TLS. Null for none.
     */
    public static function at(array $places, #[\SensitiveParameter] mixed $login, int $database, ?array $ssl): ?self
    {
        if ($places === [] || in_array('', $places, true)) {
            return null;
        }
        $start = self::login($login);
        if (str_contains(implode($places), '/')) {
            $isOneSocket = count($places) === 1 && str_starts_with($places[0], '/');
            return $isOneSocket ? new self("redis://{$start}localhost/$database", ['socket' => $places[0]]) : null;
        }
        $address = $start . implode(',', $places) . "/$database";
        if ($ssl === null) {
            return new self("redis://$address", []);
        }
        $options = self::tls($ssl);
        return $options === null ? null : new self("rediss://$address", $options);
    }

    /** For `cluster_store`. */
    public function url(string $prefix): string
    {
        return "$this->address?" . http_build_query($this->options + ['prefix' => $prefix], '', '&', PHP_QUERY_RFC3986);
    }

    /** A user without a password does not log in. */
    private static function login(#[\SensitiveParameter] mixed $login): string
    {
        /** @var array<?scalar> $parts */
        $parts = is_array($login) ? $login : [$login];
        $password = (string) ($parts['pass'] ?? $parts[1] ?? $parts[0] ?? '');
        $user = count($parts) > 1 ? (string) ($parts['user'] ?? $parts[0] ?? '') : '';
        return $password === '' ? '' : rawurlencode($user) . ':' . rawurlencode($password) . '@';
    }

    /**
     * @param array<mixed> $ssl
     * @return ?array<string, string>
     */
    private static function tls(array $ssl): ?array
    {
        if (array_intersect(self::UNSUPPORTED_SSL, array_keys(array_filter($ssl))) !== []) {
            return null;
        }
        $isOn = static fn (string $name, bool $default): bool
            => filter_var($ssl[$name] ?? $default, FILTER_VALIDATE_BOOL) === true;
        $mode = match (true) {
            !$isOn('verify_peer', true), $isOn('allow_self_signed', false) => 'required',
            !$isOn('verify_peer_name', true) => 'verify-ca',
            default => '',
        };
        $options = [
            'ssl-ca' => $mode === 'required' ? '' : (string) ($ssl['cafile'] ?? ini_get('openssl.cafile')),
            'ssl-cert' => (string) ($ssl['local_cert'] ?? ''),
            // The certificate's file may hold the key too.
            'ssl-key' => (string) ($ssl['local_pk'] ?? $ssl['local_cert'] ?? ''),
            'ssl-mode' => $mode,
        ];
        return array_diff($options, ['']);
    }
}
