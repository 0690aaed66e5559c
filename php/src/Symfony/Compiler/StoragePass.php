<?php

declare(strict_types=1);

namespace Tally\Symfony\Compiler;

use Symfony\Component\Cache\Adapter;
use Symfony\Component\DependencyInjection\Compiler\CompilerPassInterface;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Definition;
use Symfony\Component\DependencyInjection\Reference;
use Symfony\Component\RateLimiter\Storage\CacheStorage;
use Symfony\Component\RateLimiter\Storage\InMemoryStorage;

/**
 * Tells each Fallback where its storage is. It runs once parents and decorators have been resolved.
 *
 * @internal
 */
final class StoragePass implements CompilerPassInterface
{
    private const FOLDERS_ARGUMENT = 1;
    private const DIRECTORY_ARGUMENT = 2;

    public function process(ContainerBuilder $container): void
    {
        foreach ($container->findTaggedServiceIds(Services::FALLBACK_TAG) as $id => $tags) {
            /** @var list<array{storage: string}> $tags */
            $folders = self::foldersOf($container, new Reference($tags[0]['storage']));
            $container->getDefinition($id)->replaceArgument(self::FOLDERS_ARGUMENT, $folders);
        }
    }

    /** @return ?list<string> Null for a storage that is not known to stay on its host. */
    private static function foldersOf(ContainerBuilder $container, mixed $service): ?array
    {
        if ($service instanceof Reference && $container->has((string) $service)) {
            $service = $container->findDefinition((string) $service);
        }
        if (!$service instanceof Definition || $service->getFactory() !== null) {
            return null;
        }
        $arguments = $service->getArguments();
        return match ($service->getClass()) {
            InMemoryStorage::class,
            Adapter\ApcuAdapter::class,
            Adapter\ArrayAdapter::class,
            Adapter\NullAdapter::class => [],
            CacheStorage::class,
            Adapter\ProxyAdapter::class,
            Adapter\TagAwareAdapter::class => self::foldersOf($container, $arguments[0] ?? null),
            Adapter\FilesystemAdapter::class,
            Adapter\FilesystemTagAwareAdapter::class => self::folder($arguments[self::DIRECTORY_ARGUMENT] ?? null),
            default => null,
        };
    }

    /** @return ?list<string> */
    private static function folder(mixed $argument): ?array
    {
        return is_string($argument) ? [$argument] : null;
    }
}
