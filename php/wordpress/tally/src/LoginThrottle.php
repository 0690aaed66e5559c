<?php

declare(strict_types=1);

namespace Tally\WordPress;

use Tally\Limit;
use Tally\Login\Limits;
use Tally\Verdict;
use WP_Error;
use WP_User;

/**
 * Limits the wrong passwords from one client and for one account, on the form, XML-RPC and application passwords.
 *
 * Attempt does the counting. A client that is locked out gets the same answer for a right password as for a wrong one.
 * Users belong to the whole of a network, and so do these limits.
 */
final class LoginThrottle
{
    public const NAME = 'wordpress-login';

    private const ERROR = 'tally_locked_out';
    private const USUAL_RULE = ['limit' => 5, 'period' => 900, 'ban' => [900, 3600, 86400]];

    public static function limits(): Limits
    {
        /** @var array{limit?: int, period?: int, ban?: list<int>} $given */
        $given = apply_filters('tally_login_limit', self::USUAL_RULE);
        $rule = $given + self::USUAL_RULE;
        return new Limits(new Limit(self::NAME, $rule['limit'], $rule['period'], $rule['ban']), name: self::NAME);
    }

    /** Any customer of Cloudflare can forge an address from its ranges, but is still bounded by the account's limit. */
    public static function client(): string
    {
        return tally_client(cloudflare: true);
    }

    /**
     * After a password reset: the way back in for an owner who has no shell. It is for administrators only, or anyone
     * could clear their address's failures by resetting their own password.
     */
    public static function unlockAnAdministrator(WP_User $user): void
    {
        if (user_can($user, AdminPage::capabilityForTheNetwork())) {
            self::limits()->ofAddress->reset(self::client());
        }
    }

    /** A web request can lack an address too, as behind a proxy on a Unix socket. All of those count as one client. */
    public static function isAScript(): bool
    {
        return PHP_SAPI === 'cli' && self::client() === '';
    }

    /** The result of a filter, or a refusal in its place. */
    public static function answer(mixed $result, Verdict $verdict): mixed
    {
        return $verdict->allowed ? $result : self::refuse(new WP_Error(), $verdict);
    }

    /** Puts the refusal in the place of whatever `$error` said, which could tell a right password from a wrong one. */
    public static function refuse(WP_Error $error, Verdict $verdict): WP_Error
    {
        foreach (array_keys($error->errors) as $code) {
            $error->remove($code);
        }
        $error->add(self::ERROR, esc_html(self::explain($verdict)), ['status' => 429]);
        if (!headers_sent()) {
            status_header(429);
            header("Retry-After: $verdict->retryAfter");
        }
        return $error;
    }

    private static function explain(Verdict $verdict): string
    {
        $wait = human_time_diff(0, $verdict->retryAfter ?: 1);
        if (!self::limits()->ofAddress->peek(self::client())->allowed) {
            return sprintf(__('Too many failed logins from your address. Try again in %s.', 'tally'), $wait);
        }
        $what = sprintf(__('Too many failed logins to this account. Try again in %s.', 'tally'), $wait);
        $remedy = __('Or use a browser in which you have logged in before, or reset your password.', 'tally');
        return "$what $remedy";
    }
}
