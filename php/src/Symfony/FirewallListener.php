<?php

declare(strict_types=1);

namespace Tally\Symfony;

use Symfony\Component\EventDispatcher\EventSubscriberInterface;
use Symfony\Component\HttpFoundation\RequestStack;
use Symfony\Component\Security\Http\Event\LoginFailureEvent;
use Symfony\Component\Security\Http\EventListener\LoginThrottlingListener;
use Symfony\Component\Security\Http\RateLimiter\DefaultLoginRateLimiter;

/**
 * Stands in for a firewall's LoginThrottlingListener. It passes each event to one with Tally's limiter, to one with
 * Symfony's own, or to both. Symfony's needs a listener to itself, since its versions count at different moments.
 *
 * @internal
 */
final class FirewallListener implements EventSubscriberInterface
{
    private readonly LoginThrottlingListener $withTallys;

    public function __construct(
        private readonly RequestStack $requests,
        private readonly LoginLimiter $limiter,
        private readonly Firewall $firewall,
        private readonly Fallback $fallback,
    ) {
        $this->withTallys = new LoginThrottlingListener($requests, $limiter);
    }

    public static function getSubscribedEvents(): array
    {
        return LoginThrottlingListener::getSubscribedEvents();
    }

    /** @param list<mixed> $arguments */
    public function __call(string $method, array $arguments): void
    {
        foreach ($this->listeners() as $listener) {
            // @mago-expect analysis:string-member-selector
            $listener->$method(...$arguments);
            if ($listener === $this->withTallys && $arguments[0] instanceof LoginFailureEvent) {
                $this->limiter->countFailure($arguments[0]->getRequest());
            }
        }
    }

    /** @return list<LoginThrottlingListener> */
    private function listeners(): array
    {
        if ($this->fallback->hasTakenOver()) {
            return [$this->withSymfonys()];
        }
        return match (true) {
            $this->fallback->isMoreShared() => [$this->withSymfonys(), $this->withTallys],
            $this->fallback->isReplaced() => [$this->withSymfonys(beginsWindows: false), $this->withTallys],
            default => [$this->withTallys],
        };
    }

    private function withSymfonys(bool $beginsWindows = true): LoginThrottlingListener
    {
        $name = $this->firewall->name;
        $maxAttempts = $this->limiter->maxAttempts();
        $maxOfAnAddress = LoginLimiter::NAMES_AN_ADDRESS * $maxAttempts;
        $interval = $this->limiter->interval();
        // Symfony 5.4 takes no secret.
        // @mago-expect analysis:too-many-arguments
        $limiter = new DefaultLoginRateLimiter(
            $this->fallback->factory("_login_global_$name", $maxOfAnAddress, $interval, $beginsWindows),
            $this->fallback->factory("_login_local_$name", $maxAttempts, $interval, $beginsWindows),
            // It only hashes the keys, and must not be empty.
            $this->firewall->application->secret ?: $name,
        );
        return new LoginThrottlingListener($this->requests, $limiter);
    }
}
