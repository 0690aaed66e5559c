<?php

declare(strict_types=1);

namespace Tally\WordPress;

use Tally\Login\DeviceCookie;
use WP_User;

/**
 * Finds the account for a login name, and remembers which browsers have logged in to it.
 */
final class Accounts
{
    /** A user's meta key. It maps the fingerprint of a rehashed password to the one that it had at first. */
    private const REHASHED = 'tally_rehashed';

    /**
     * WordPress's own look-ups, so that the database decides which spellings are the same.
     *
     * @return list<WP_User> Two if one's e-mail address is the other's user name. WordPress tries a password on both.
     */
    public static function named(string $name): array
    {
        $byEmail = is_email(trim($name)) ? get_user_by('email', $name) : false;
        // WordPress gives a notice for a name of which its own cleaning leaves nothing.
        $byLogin = sanitize_user($name) === '' ? false : get_user_by('login', $name);
        $users = [];
        foreach ([$byEmail, $byLogin] as $user) {
            if ($user instanceof WP_User) {
                $users[$user->ID] = $user;
            }
        }
        return array_values($users);
    }

    /**
     * The secret for an account's device cookies. It includes the password's hash, so that a new password revokes them.
     */
    public static function secretOf(WP_User $user): string
    {
        return wp_salt('auth') . self::firstFingerprintOf($user);
    }

    /** WordPress rehashes a password as it checks it, if the hash is of an old kind. That must revoke no cookie. */
    public static function keepSecretIfRehashed(WP_User $before, #[\SensitiveParameter] string $password): void
    {
        $now = get_userdata($before->ID);
        if (!$now instanceof WP_User || $now->user_pass === $before->user_pass) {
            return;
        }
        if (wp_check_password($password, $before->user_pass) && wp_check_password($password, $now->user_pass)) {
            update_user_meta($now->ID, self::REHASHED, [wp_hash($now->user_pass) => self::firstFingerprintOf($before)]);
        }
    }

    /** Every kind of login ends in this hook, and so does a change of one's own password. */
    public static function rememberAtLogin(mixed $cookie, mixed $expire, mixed $expiration, mixed $userId): void
    {
        self::rememberBrowser((int) $userId);
    }

    /** So the owner of a locked account can get in from a new browser. */
    public static function rememberAfterReset(WP_User $user): void
    {
        self::rememberBrowser($user->ID);
    }

    /** For a session that is older than the plugin. */
    public static function rememberIfLoggedIn(): void
    {
        $user = wp_get_current_user();
        if ($user->exists() && DeviceCookie::received()->deviceFor($user->user_login, self::secretOf($user)) === null) {
            self::rememberBrowser($user->ID);
        }
    }

    private static function firstFingerprintOf(WP_User $user): string
    {
        $fingerprint = wp_hash($user->user_pass);
        /** @var array<string, string>|'' $rehashed */
        $rehashed = get_user_meta($user->ID, self::REHASHED, true);
        return is_array($rehashed) ? $rehashed[$fingerprint] ?? $fingerprint : $fingerprint;
    }

    /** The user is read again, since the hook's own may have the old password. */
    private static function rememberBrowser(int $userId): void
    {
        $user = get_userdata($userId);
        if ($user instanceof WP_User && !headers_sent()) {
            DeviceCookie::received()->with($user->user_login, self::secretOf($user))->send();
        }
    }
}
