<?php

declare(strict_types=1);

namespace Tally\Symfony\Compiler;

use Symfony\Component\DependencyInjection\Compiler\CompilerPassInterface;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Reference;
use Symfony\Component\RateLimiter\RateLimiterFactory;
use Tally\Symfony\Fallback;
use Tally\Symfony\LimiterFactory;

/**
 * Gives each Limiter a Fallback: on the storage of the configured limiter whose place it takes, or else on the default.
 *
 * @internal
 */
final class LimiterPass implements CompilerPassInterface
{
    /** Of the services that Symfony makes for `framework.rate_limiter`. */
    private const PREFIX = 'limiter.';

    public function process(ContainerBuilder $container): void
    {
        if (!class_exists(RateLimiterFactory::class) || !$container->has('cache.app')) {
            return;
        }
        Services::addFallback($container, Fallback::class, ['lock_factory' => 'auto'])->setPublic(true);

        foreach ($container->getServiceIds() as $id) {
            if (!str_starts_with($id, self::PREFIX) || !Services::isOfClass($container, $id, LimiterFactory::class)) {
                continue;
            }
            $name = substr($id, strlen(self::PREFIX));
            $settings = (new Settings($container, 'framework'))->complete('rate_limiter', 'limiters', $name);
            if ($settings !== []) {
                Services::addFallback($container, "tally.fallback.$id", $settings);
                $container->findDefinition($id)->addMethodCall('setFallback', [new Reference("tally.fallback.$id")]);
            }
        }
    }
}
