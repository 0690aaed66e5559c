<?php

declare(strict_types=1);

namespace Tally\Symfony;

use DateTimeImmutable;
use Symfony\Component\HttpFoundation\RateLimiter\RequestRateLimiterInterface;
use Symfony\Component\HttpFoundation\Request;
use Symfony\Component\RateLimiter\RateLimit;
use Tally\Limit;
use Tally\Login;
use Tally\Login\DeviceCookie;
use Tally\Login\Limits;
use Tally\Verdict;

/**
 * For `login_throttling.limiter`. Like Symfony's own, it limits each name at an address, and the address five times as
 * loosely. It also limits each account, as Tally\Login does.
 *
 * It is not "peekable" on purpose. Symfony would then check first and count later, and racing guesses would all pass.
 */
final class LoginLimiter implements RequestRateLimiterInterface
{
    /** The request's attribute in which LoginListener says whether the login has a password. */
    public const HAS_PASSWORD = '_tally.has_password';
    /** The one in which consume() leaves this limiter, for LoginListener to call once the account is known. */
    public const WAITING = '_tally.login_limiter';
    public const NAMES_AN_ADDRESS = 5;
    public const DEFAULT_NAME = 'login';

    /** The request's attribute in which Symfony leaves the name. */
    private const USERNAME = '_security.last_username';
    private const DEFAULT_MAX_ATTEMPTS = 5;
    private const DEFAULT_INTERVAL = 60;

    private ?Firewall $firewall = null;
    /** @var \WeakMap<Request, Login> */
    private \WeakMap $logins;

    /**
     * Where the firewall has a figure too, the stricter holds.
     *
     * @param ?int $interval Seconds.
     * @param list<int> $ban As Tally\Limit takes it.
     * @param string $name Begins the names of its limits.
     */
    public function __construct(
        private readonly ?int $maxAttempts = null,
        private readonly ?int $interval = null,
        private readonly array $ban = [],
        private readonly string $name = self::DEFAULT_NAME,
    ) {
        $this->logins = new \WeakMap();
    }

    /** @internal */
    public function setFirewall(Firewall $firewall): void
    {
        $this->firewall = $firewall;
    }

    /** @internal */
    public function maxAttempts(): int
    {
        $given = array_filter([$this->maxAttempts, $this->firewall?->maxAttempts], is_int(...));
        return $given === [] ? self::DEFAULT_MAX_ATTEMPTS : min($given);
    }

    /** @internal */
    public function interval(): int
    {
        $given = array_filter([$this->interval, $this->firewall?->interval], is_int(...));
        return $given === [] ? self::DEFAULT_INTERVAL : max($given);
    }

    public function consume(Request $request): RateLimit
    {
        // Symfony asks before it can load the user, and so before anyone can tell whether this is the owner's browser.
        if ($request->attributes->get(self::HAS_PASSWORD) === true) {
            $request->attributes->set(self::WAITING, $this);
            return self::answer(Verdict::make(true, $this->maxAttempts(), $this->maxAttempts()));
        }
        $login = $this->begin($request, account: null, secret: '');
        $isToken = $request->attributes->get(self::HAS_PASSWORD) === false;
        return self::answer($isToken ? $login->attemptWithoutPassword() : $login->attempt());
    }

    /** After a login. */
    public function reset(Request $request): void
    {
        $login = $this->logins[$request] ?? $this->begin($request, account: null, secret: '');
        $login->forgive();
    }

    /**
     * An authenticator may fail before there is a passport to check, as for a wrong token. Symfony's own counts that.
     *
     * @internal
     */
    public function countFailure(Request $request): void
    {
        if (!isset($this->logins[$request])) {
            foreach ($this->limits()->forClient(self::client($request), self::nameIn($request)) as [$limit, $key]) {
                $limit->attempt($key);
            }
        }
    }

    /** @internal */
    public function begin(Request $request, ?string $account, #[\SensitiveParameter] string $secret): Login
    {
        $name = self::nameIn($request);
        $cookie = self::cookieOf($request);
        $login = new Login($name, $account, $secret, $this->limits(), self::client($request), $cookie);
        $this->logins[$request] = $login;
        return $login;
    }

    /** @internal */
    public static function cookieOf(Request $request): DeviceCookie
    {
        // get() would throw for an array.
        return DeviceCookie::parse($request->cookies->all()[DeviceCookie::NAME] ?? null);
    }

    private static function nameIn(Request $request): string
    {
        return mb_strtolower((string) $request->attributes->get(self::USERNAME, ''), 'UTF-8');
    }

    private function limits(): Limits
    {
        if (!class_exists(Limit::class)) {
            throw new \LogicException("Logins cannot be throttled: load Tally's extension, or in tests its fake.php.");
        }
        $name = $this->name . (string) $this->firewall?->suffix;
        $maxAttempts = $this->maxAttempts();
        $interval = $this->interval();
        return new Limits(
            new Limit("$name, address", self::NAMES_AN_ADDRESS * $maxAttempts, $interval, $this->ban),
            new Limit($name, $maxAttempts, $interval, $this->ban),
            $name,
            // Symfony's own exempts nobody.
            exemptsDevicesFromAddress: false,
            application: (string) $this->firewall?->application->id,
            keySuffix: (string) $this->firewall?->application->keySuffix(),
        );
    }

    /** An application that names its proxies has the last word. Without that, Symfony's address is the balancer's. */
    private static function client(Request $request): string
    {
        if (Request::getTrustedProxies() === []) {
            return tally_client($request->server->all());
        }
        return tally_client(['REMOTE_ADDR' => $request->getClientIp()]);
    }

    private static function answer(Verdict $verdict): RateLimit
    {
        $retryAt = new DateTimeImmutable('@' . (time() + $verdict->retryAfter));
        return new RateLimit($verdict->remaining, $retryAt, $verdict->allowed, $verdict->limit);
    }
}
