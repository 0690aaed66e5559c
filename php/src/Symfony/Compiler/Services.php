<?php

declare(strict_types=1);

namespace Tally\Symfony\Compiler;

use Symfony\Component\DependencyInjection\Argument\ServiceClosureArgument;
use Symfony\Component\DependencyInjection\ChildDefinition;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Definition;
use Symfony\Component\DependencyInjection\Reference;
use Symfony\Component\RateLimiter\Storage\CacheStorage;
use Tally\Symfony\Application;
use Tally\Symfony\Fallback;

/**
 * What the passes share.
 *
 * @internal
 */
final class Services
{
    /** Its attribute `storage` is the id of the Fallback's storage. */
    public const FALLBACK_TAG = 'tally.fallback';

    public static function isOfClass(ContainerBuilder $container, string $id, string $class): bool
    {
        $isDefined = $container->hasDefinition($id) || $container->hasAlias($id);
        $definition = $isDefined ? $container->findDefinition($id) : null;
        if ($definition instanceof ChildDefinition && $definition->getClass() === null) {
            return self::isOfClass($container, $definition->getParent(), $class);
        }
        return $definition?->getClass() === $class;
    }

    /** @param array<mixed> $settings Symfony's `storage_service`, `cache_pool`, `lock_factory` and `policy`. */
    public static function addFallback(ContainerBuilder $container, string $id, array $settings): Definition
    {
        $storage = (string) ($settings['storage_service'] ?? "$id.storage");
        if (!isset($settings['storage_service'])) {
            $pool = (string) ($settings['cache_pool'] ?? 'cache.rate_limiter');
            // An application may have turned Symfony's rate limiters off, and their pool with them.
            $pool = $pool === 'cache.rate_limiter' && !$container->has($pool) ? 'cache.app' : $pool;
            $container->register($storage, CacheStorage::class)->addArgument(new Reference($pool));
        }
        $locks = (string) ($settings['lock_factory'] ?? '');
        $locks = $locks === 'auto' ? 'lock.factory' : $locks;
        return $container->register($id, Fallback::class)
            ->setArguments([
                self::lazy($storage),
                null,
                $container->has($locks) ? self::lazy($locks) : null,
                self::lazy('logger'),
                '%kernel.cache_dir%',
                ($settings['policy'] ?? null) === 'sliding_window' ? 'sliding_window' : 'fixed_window',
                new Reference(Application::class),
            ])
            ->addTag(self::FALLBACK_TAG, ['storage' => $storage]);
    }

    private static function lazy(string $id): ServiceClosureArgument
    {
        return new ServiceClosureArgument(new Reference($id));
    }
}
