<?php

declare(strict_types=1);

namespace Tally\Symfony;

use Symfony\Component\EventDispatcher\EventSubscriberInterface;
use Symfony\Component\HttpFoundation\Cookie;
use Symfony\Component\HttpFoundation\RequestStack;
use Symfony\Component\HttpKernel\Event\ResponseEvent;
use Symfony\Component\Security\Core\Exception\AuthenticationException;
use Symfony\Component\Security\Core\Exception\BadCredentialsException;
use Symfony\Component\Security\Core\Exception\TooManyLoginAttemptsAuthenticationException;
use Symfony\Component\Security\Core\User\PasswordAuthenticatedUserInterface;
use Symfony\Component\Security\Core\User\UserInterface;
use Symfony\Component\Security\Http\Authenticator\Passport\Badge\BadgeInterface;
use Symfony\Component\Security\Http\Authenticator\Passport\Badge\UserBadge;
use Symfony\Component\Security\Http\Authenticator\Passport\Credentials\CustomCredentials;
use Symfony\Component\Security\Http\Authenticator\Passport\Credentials\PasswordCredentials;
use Symfony\Component\Security\Http\Event\CheckPassportEvent;
use Symfony\Component\Security\Http\Event\LoginSuccessEvent;
use Tally\Login;
use Tally\Login\DeviceCookie;

/**
 * Gives LoginLimiter what its interface does not: the account that a name finds, and a response to set a cookie on.
 * In a firewall that has another limiter, or none, it does nothing.
 *
 * @internal
 */
final class LoginListener implements EventSubscriberInterface
{
    private const BEFORE_THROTTLING = 2081;
    private const AFTER_THE_USER_PROVIDER = 1023;
    private const BEFORE_THE_PASSWORD_CHECK = 1;
    private const AFTER_REHASHING = -128;
    private const COOKIE = '_tally.device_cookie';

    /** @var \WeakMap<object, Login> By passport. */
    private \WeakMap $logins;

    public function __construct(
        private readonly RequestStack $requests,
        private readonly Application $application,
    ) {
        $this->logins = new \WeakMap();
    }

    /** @return array<string, string|array{string, int}|list<array{string, int}>> */
    public static function getSubscribedEvents(): array
    {
        return [
            CheckPassportEvent::class => [
                ['announce', self::BEFORE_THROTTLING],
                ['attempt', self::AFTER_THE_USER_PROVIDER],
                ['refuseALockedAccount', self::BEFORE_THE_PASSWORD_CHECK],
            ],
            LoginSuccessEvent::class => ['rememberTheBrowser', self::AFTER_REHASHING],
            'kernel.response' => 'setTheCookie',
        ];
    }

    public function announce(CheckPassportEvent $event): void
    {
        $passport = $event->getPassport();
        $hasPassword = $passport->hasBadge(PasswordCredentials::class) || $passport->hasBadge(CustomCredentials::class);
        $attributes = $this->requests->getMainRequest()?->attributes;
        $attributes?->set(LoginLimiter::HAS_PASSWORD, $hasPassword);
        $attributes?->remove(LoginLimiter::WAITING);
    }

    public function attempt(CheckPassportEvent $event): void
    {
        $request = $this->requests->getMainRequest();
        /** @var ?LoginLimiter $limiter */
        $limiter = $request?->attributes->get(LoginLimiter::WAITING);
        if ($request === null || $limiter === null) {
            return;
        }
        $user = self::userOf($event->getPassport()->getBadge(UserBadge::class));
        $login = $limiter->begin($request, self::accountOf($user), $this->secretOf($user));
        $this->logins[$event->getPassport()] = $login;
        $verdict = $login->attempt();
        if (!$verdict->allowed) {
            throw new TooManyLoginAttemptsAuthenticationException((int) ceil($verdict->retryAfter / 60));
        }
    }

    /** It is locked under another of its names, which "too many attempts" would give away. */
    public function refuseALockedAccount(CheckPassportEvent $event): void
    {
        $login = $this->logins[$event->getPassport()] ?? null;
        if ($login?->accountLock() !== null) {
            throw new BadCredentialsException('The account has had too many failed logins.');
        }
    }

    public function rememberTheBrowser(LoginSuccessEvent $event): void
    {
        if (!isset($this->logins[$event->getPassport()])) {
            return;
        }
        $user = $event->getUser();
        $cookie = LoginLimiter::cookieOf($event->getRequest());
        $cookie = $cookie->with((string) self::accountOf($user), $this->secretOf($user));
        $event->getRequest()->attributes->set(self::COOKIE, $cookie);
    }

    /** A login may have no response of its own, and leave that to a controller. */
    public function setTheCookie(ResponseEvent $event): void
    {
        /** @var ?DeviceCookie $cookie */
        $cookie = $event->getRequest()->attributes->get(self::COOKIE);
        if ($cookie !== null) {
            $expires = time() + DeviceCookie::LIFETIME;
            $event->getResponse()->headers->setCookie(Cookie::create(DeviceCookie::NAME, $cookie->value(), $expires));
        }
    }

    private static function userOf(?BadgeInterface $badge): ?UserInterface
    {
        if (!$badge instanceof UserBadge || $badge->getUserLoader() === null) {
            return null;
        }
        try {
            return $badge->getUser();
        } catch (AuthenticationException $failure) {
            // Symfony meets the failure where it always does, after the CSRF check, and with no second query.
            $badge->setUserLoader(static fn (): never => throw $failure);
            return null;
        }
    }

    /** Under Symfony 5.4 a user may still have only getUsername(). */
    private static function accountOf(?UserInterface $user): ?string
    {
        if ($user === null) {
            return null;
        }
        // @mago-expect analysis:deprecated-method
        return method_exists($user, 'getUserIdentifier') ? $user->getUserIdentifier() : $user->getUsername();
    }

    /** Either part may be missing: LDAP's users have no hash. */
    private function secretOf(?UserInterface $user): string
    {
        $hash = $user instanceof PasswordAuthenticatedUserInterface ? (string) $user->getPassword() : '';
        return $this->application->secret . $hash;
    }
}
