<?php

declare(strict_types=1);

namespace Tally\WordPress;

use WP_Application_Passwords;
use WP_Error;
use WP_User;

/**
 * Judges the application passwords of REST requests. Those of XML-RPC go through `authenticate`.
 *
 * WordPress takes any Basic authentication for an application password, even that which the web server has asked for.
 */
final class TokenLogins
{
    public static function judgeRight(WP_Error $error, WP_User $user): void
    {
        PasswordLogins::afterARightToken($user);
        if (self::isToBeJudged()) {
            self::judge(self::fromTheHeader() ?? Attempt::of($user->user_login, ''), $error, isRight: true);
        }
    }

    public static function judgeWrong(WP_Error $error): void
    {
        // The other errors come before any check, or after a right password.
        if (!self::isToBeJudged() || !in_array('incorrect_password', $error->get_error_codes(), true)) {
            return;
        }
        $attempt = self::fromTheHeader() ?? Attempt::of('', '');
        if (!self::hasNothingToGuess($attempt->name)) {
            self::judge($attempt, $error, isRight: false);
        }
    }

    private static function isToBeJudged(): bool
    {
        return !doing_filter('authenticate') && !LoginThrottle::isAScript();
    }

    /** Null if a plugin has called WordPress's check, with a password from elsewhere. */
    private static function fromTheHeader(): ?Attempt
    {
        if (!doing_filter('determine_current_user') || !isset($_SERVER['PHP_AUTH_USER'], $_SERVER['PHP_AUTH_PW'])) {
            return null;
        }
        return Attempt::of($_SERVER['PHP_AUTH_USER'], $_SERVER['PHP_AUTH_PW']);
    }

    private static function hasNothingToGuess(string $name): bool
    {
        $users = Accounts::named($name);
        foreach ($users as $user) {
            if (WP_Application_Passwords::get_user_application_passwords($user->ID) !== []) {
                return false;
            }
        }
        return $users !== [];
    }

    private static function judge(Attempt $attempt, WP_Error $error, bool $isRight): void
    {
        $attempt->noteCheck($isRight);
        $verdict = $attempt->decide();
        if (!$verdict->allowed) {
            LoginThrottle::refuse($error, $verdict);
        }
    }
}
