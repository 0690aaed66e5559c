<?php

declare(strict_types=1);

namespace Tally\WordPress;

use WP_Error;
use WP_User;

/**
 * Follows a login through the filter `authenticate`, to learn whether its password was right.
 *
 * The filter's result does not say: a plugin may refuse a right password, as for a second factor, or refuse before any
 * check, as for a captcha. During a lockout a right password is hidden from such plugins, whose prompt would betray it.
 */
final class PasswordLogins
{
    /** The login whose password is about to be checked. */
    private static ?Attempt $current = null;
    /** What a plugin has answered in place of WordPress's check. */
    private static ?WP_Error $earlyRefusal = null;

    /** The other hooks are added only now, so that each comes after every plugin's. */
    public static function begin(mixed $user, mixed $name = '', #[\SensitiveParameter] mixed $password = ''): mixed
    {
        if (self::follow($name, $password) === null) {
            return $user;
        }
        /** @var array<string, \WP_Hook> $hooks */
        $hooks = $GLOBALS['wp_filter'];
        foreach (array_keys($hooks['authenticate']->callbacks) as $priority) {
            add_filter('authenticate', [self::class, 'afterEachPriority'], (int) $priority, 3);
        }
        add_filter('authenticate', [self::class, 'finish'], PHP_INT_MAX, 3);
        return $user;
    }

    /** A plugin may also call WordPress's check directly, with no `authenticate` around it. */
    public static function beforeTheCheck(mixed $user, #[\SensitiveParameter] mixed $password = ''): mixed
    {
        if ($user instanceof WP_Error && !self::saysWrongPassword($user) && !self::isTheCheckReplaced()) {
            self::$earlyRefusal = $user;
        }
        if (!$user instanceof WP_User) {
            return $user;
        }
        $attempt = doing_filter('authenticate') ? self::$current : self::follow($user->user_login, $password);
        // Hashing is slow by design, and its answer would not be used.
        return $attempt === null ? $user : LoginThrottle::answer($user, $attempt->peek());
    }

    public static function afterTheCheck(mixed $matches, #[\SensitiveParameter] mixed $password, mixed $hash): mixed
    {
        $attempt = self::$current;
        if ($attempt === null || $attempt->password !== $password) {
            return $matches;
        }
        $isRight = !empty($matches) && $hash === $attempt->account?->user_pass;
        $attempt->noteCheck($isRight);
        return $isRight ? $attempt->peek()->allowed : $matches;
    }

    /** XML-RPC takes an application password in place of the account's own. */
    public static function afterARightToken(WP_User $user): void
    {
        $attempt = self::$current;
        if ($attempt !== null && $attempt->account?->ID === $user->ID) {
            $attempt->noteCheck(true);
        }
    }

    /** Sees the answers of plugins that check the password elsewhere, as in a directory. */
    public static function afterEachPriority(
        mixed $user,
        mixed $name = '',
        #[\SensitiveParameter] mixed $password = '',
    ): mixed {
        $attempt = self::follow($name, $password);
        if ($attempt === null || $user === null || $user === self::$earlyRefusal) {
            return $user;
        }
        $attempt->noteCheck($user instanceof WP_User);
        return $user instanceof WP_User ? LoginThrottle::answer($user, $attempt->peek()) : $user;
    }

    public static function finish(mixed $user, mixed $name = '', #[\SensitiveParameter] mixed $password = ''): mixed
    {
        $attempt = self::follow($name, $password);
        self::$current = null;
        if ($attempt === null) {
            return $user;
        }
        if ($user === null || $user !== self::$earlyRefusal) {
            $attempt->noteCheck($user instanceof WP_User);
        }
        // A plugin may name the user first and check later. Or it hides that only the second factor was wrong.
        if (self::saysWrongPassword($user)) {
            $attempt->isRight = false;
        }
        return LoginThrottle::answer($user, $attempt->decide());
    }

    /** Null for a login with no password, by which WordPress shows its form and single sign-on plugins log in. */
    private static function follow(mixed $name, #[\SensitiveParameter] mixed $password): ?Attempt
    {
        $hasBoth = is_string($name) && is_string($password) && $name !== '' && $password !== '';
        if (!$hasBoth || LoginThrottle::isAScript()) {
            return self::$current = null;
        }
        add_filter('check_password', [self::class, 'afterTheCheck'], PHP_INT_MAX, 3);
        return self::$current = Attempt::of($name, $password);
    }

    /**
     * Whether another plugin filters `check_password`. It may then have judged the password before WordPress's check,
     * so its refusal is not one like a captcha's, which says nothing of the password.
     */
    private static function isTheCheckReplaced(): bool
    {
        /** @var array<string, \WP_Hook> $hooks */
        $hooks = $GLOBALS['wp_filter'];
        /** @var array<int, array<string, mixed>> $byPriority */
        $byPriority = isset($hooks['check_password']) ? $hooks['check_password']->callbacks : [];
        $callbacks = array_merge(...array_values($byPriority));
        unset($callbacks[self::class . '::afterTheCheck']);
        return $callbacks !== [];
    }

    private static function saysWrongPassword(mixed $result): bool
    {
        return $result instanceof WP_Error && $result->get_error_code() === 'incorrect_password';
    }
}
