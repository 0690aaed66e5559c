<?php

declare(strict_types=1);

namespace Tally\Symfony\Compiler;

use Symfony\Component\DependencyInjection\Compiler\CompilerPassInterface;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Definition;
use Symfony\Component\DependencyInjection\Reference;
use Tally\Symfony\Application;
use Tally\Symfony\Firewall;
use Tally\Symfony\FirewallListener;
use Tally\Symfony\LoginLimiter;

/**
 * Symfony ignores the other settings of a `login_throttling` that has a `limiter`. This gives them to Tally's.
 *
 * @internal
 */
final class FirewallPass implements CompilerPassInterface
{
    public function process(ContainerBuilder $container): void
    {
        if (!$container->hasDefinition('security.listener.login_throttling')) {
            return;
        }
        $settings = new Settings($container, 'security');
        $originals = [];
        $takenNames = [];
        foreach (array_keys($settings->complete('firewalls')) as $key) {
            $name = (string) $key;
            $throttling = $settings->complete('firewalls', $name, 'login_throttling');
            $limiterId = (string) ($throttling['limiter'] ?? '');
            $listenerId = "security.listener.login_throttling.$name";
            if (!$container->has($listenerId) || !Services::isOfClass($container, $limiterId, LoginLimiter::class)) {
                continue;
            }

            // The service itself serves the first firewall that names it, and a copy each later one.
            $limiter = $container->findDefinition($limiterId);
            $original = $originals[spl_object_id($limiter)] ?? null;
            if ($original === null) {
                $originals[spl_object_id($limiter)] = clone $limiter;
            } else {
                $limiterId = "tally.login_limiter.$name";
                $limiter = $container->setDefinition($limiterId, clone $original);
            }

            $suffix = in_array(self::nameOf($limiter), $takenNames, true) ? " ($name)" : '';
            $takenNames[] = self::nameOf($limiter);
            $firewall = self::firewall($name, $suffix, $settings->written('firewalls', $name, 'login_throttling'));
            $limiter->addMethodCall('setFirewall', [$firewall]);

            Services::addFallback($container, "tally.fallback.firewall.$name", $throttling);
            $tags = $container->getDefinition($listenerId)->getTags();
            $container->register($listenerId, FirewallListener::class)->setTags($tags)->setArguments([
                new Reference('request_stack'),
                new Reference($limiterId),
                $firewall,
                new Reference("tally.fallback.firewall.$name"),
            ]);
        }
    }

    private static function nameOf(Definition $limiter): mixed
    {
        $arguments = $limiter->getArguments();
        return $arguments['$name'] ?? $arguments[3] ?? LoginLimiter::DEFAULT_NAME;
    }

    /** @param array<mixed> $throttling */
    private static function firewall(string $name, string $suffix, array $throttling): Definition
    {
        $figures = [$throttling['max_attempts'] ?? null, $throttling['interval'] ?? null];
        return new Definition(Firewall::class, [$name, $suffix, ...$figures, new Reference(Application::class)]);
    }
}
