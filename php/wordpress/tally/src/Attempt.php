<?php

declare(strict_types=1);

namespace Tally\WordPress;

use Tally\Limit;
use Tally\Login;
use Tally\Verdict;
use WP_User;

/**
 * One name and password in this request, however often WordPress and its plugins check them.
 *
 * It is judged after the check, in one step that also counts it if it was wrong. So racing guesses learn nothing past
 * the limit, and racing right passwords never use it up.
 */
final class Attempt
{
    private const DAY = 86_400;

    /** @var array<string, self> */
    private static array $all = [];

    /** As it was before the check, which may rehash its password. */
    public readonly ?WP_User $account;
    /** Null while nobody has checked the password. */
    public ?bool $isRight = null;

    private readonly Login $login;
    private bool $isDecided = false;
    /** The verdict that counted or refused this attempt. */
    private ?Verdict $failure = null;

    private function __construct(
        public readonly string $name,
        #[\SensitiveParameter] public readonly string $password,
    ) {
        $users = Accounts::named($name);
        $this->account = $users[0] ?? null;
        $stored = $this->account?->user_login;
        // Where the name finds two accounts, the cookie of one must not buy guesses at the other.
        $secret = count($users) === 1 ? Accounts::secretOf($users[0]) : '';
        // WordPress itself says which names exist, so an account's e-mail address can show its lock as well.
        $shown = $stored ?? sanitize_user($name);
        $this->login = new Login($shown, $stored, $secret, LoginThrottle::limits(), LoginThrottle::client());
    }

    public static function of(string $name, #[\SensitiveParameter] string $password): self
    {
        // Another plugin may end the request halfway, as by a redirect to its own form.
        add_action('shutdown', [self::class, 'decideTheRest'], PHP_INT_MIN);
        $attempt = self::$all[serialize([$name, $password])] ??= new self($name, $password);
        $attempt->isDecided = false;
        return $attempt;
    }

    public static function decideTheRest(): void
    {
        foreach (self::$all as $attempt) {
            if (!$attempt->isDecided && $attempt->isRight !== null) {
                $attempt->decide();
            }
        }
    }

    /** A password may fail one check and pass another, as an application password fails the account's own. */
    public function noteCheck(bool $hasPassed): void
    {
        $this->isRight = $hasPassed || $this->isRight === true;
    }

    public function peek(): Verdict
    {
        return $this->failure ?? $this->withAccountLock($this->login->peek());
    }

    /**
     * Decides the attempt, and counts a wrong password once. A refused one counts too, so that right and wrong
     * passwords start the same ban.
     */
    public function decide(): Verdict
    {
        $this->isDecided = true;
        if ($this->isRight === true) {
            $this->takeBackTheFailure();
            $this->keepCookiesValid();
        }
        $verdict = $this->peek();
        if ($this->failure !== null || ($verdict->allowed && !$this->isANewGuess())) {
            return $verdict;
        }
        return $this->failure = $this->withAccountLock($this->login->attempt());
    }

    private function takeBackTheFailure(): void
    {
        if ($this->failure?->allowed === true) {
            $this->login->forgive();
            $this->failure = null;
        }
    }

    private function keepCookiesValid(): void
    {
        if ($this->account !== null) {
            Accounts::keepSecretIfRehashed($this->account, $this->password);
        }
    }

    /**
     * A browser sends the password of a site's Basic authentication with every request, and so does an app whose
     * password was revoked. Only the first time can be a guess.
     */
    private function isANewGuess(): bool
    {
        if ($this->isRight !== false) {
            return false;
        }
        if ([$this->name, $this->password] !== [$_SERVER['PHP_AUTH_USER'] ?? null, $_SERVER['PHP_AUTH_PW'] ?? null]) {
            return true;
        }
        $fingerprint = hash_hmac('sha256', "$this->name:$this->password", wp_salt('auth'));
        // It only counts to two. In shadow mode, its keys are not listed among those that are refused.
        $repeats = new Limit(LoginThrottle::NAME . ', repeat', 2, self::DAY, shadow: true);
        return $repeats->attempt(substr($fingerprint, 0, 32))->remaining > 0;
    }

    private function withAccountLock(Verdict $verdict): Verdict
    {
        return $this->login->accountLock() ?? $verdict;
    }
}
