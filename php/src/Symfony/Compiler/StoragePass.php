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
use Tally\Symfony\ApplicationSettings;
use Tally\Symfony\RedisDsn;

/**
 * Tells each Fallback where its storage is, and finds their Redis. It runs once parents and decorators are resolved.
 *
 * @internal
 */
final class StoragePass implements CompilerPassInterface
{
    private const FOLDERS_ARGUMENT = 1;
    private const DIRECTORY_ARGUMENT = 2;
    private const WRAPPERS = [CacheStorage::class, Adapter\ProxyAdapter::class, Adapter\TagAwareAdapter::class];
    private const ON_REDIS = [Adapter\RedisAdapter::class, Adapter\RedisTagAwareAdapter::class];
    private const CONNECTS = [
        Adapter\AbstractAdapter::class,
        Adapter\RedisAdapter::class,
        Adapter\RedisTagAwareAdapter::class,
    ];

    public function process(ContainerBuilder $container): void
    {
        $connections = [];
        foreach ($container->findTaggedServiceIds(Services::FALLBACK_TAG) as $id => $tags) {
            /** @var list<array{storage: string}> $tags */
            $storage = self::innermost($container, new Reference($tags[0]['storage']));
            $folders = self::foldersOf($storage);
            $container->getDefinition($id)->replaceArgument(self::FOLDERS_ARGUMENT, $folders);
            if ($folders === null) {
                $connection = self::connectionOf($container, $storage);
                $connections[serialize($connection)] = $connection;
            }
        }
        // Of two servers, one may be shared by fewer hosts than the other.
        $only = count($connections) === 1 ? reset($connections) : null;
        /** @var ?array<string, mixed> $unescaped */
        $unescaped = $container->getParameterBag()->unescapeValue($only);
        $container->setParameter(ApplicationSettings::REDIS, $unescaped);
    }

    /** The service that does the storing. Null if a factory makes it. */
    private static function innermost(ContainerBuilder $container, mixed $service): ?Definition
    {
        $definition = self::definitionOf($container, $service);
        if ($definition === null || $definition->getFactory() !== null) {
            return null;
        }
        $isWrapper = in_array($definition->getClass(), self::WRAPPERS, true);
        return $isWrapper ? self::innermost($container, $definition->getArguments()[0] ?? null) : $definition;
    }

    private static function definitionOf(ContainerBuilder $container, mixed $service): ?Definition
    {
        if ($service instanceof Reference && $container->has((string) $service)) {
            return $container->findDefinition((string) $service);
        }
        return $service instanceof Definition ? $service : null;
    }

    /** @return ?list<string> Null for a storage that is not known to stay on its host. */
    private static function foldersOf(?Definition $storage): ?array
    {
        /** @var mixed $folder */
        $folder = $storage?->getArguments()[self::DIRECTORY_ARGUMENT] ?? null;
        return match ($storage?->getClass()) {
            InMemoryStorage::class,
            Adapter\ApcuAdapter::class,
            Adapter\ArrayAdapter::class,
            Adapter\NullAdapter::class => [],
            Adapter\FilesystemAdapter::class,
            Adapter\FilesystemTagAwareAdapter::class => is_string($folder) ? [$folder] : null,
            default => null,
        };
    }

    /** @return ?array{dsn: string, options: array<mixed>} Null unless it is on a Redis that a DSN names. */
    private static function connectionOf(ContainerBuilder $container, ?Definition $storage): ?array
    {
        if (!in_array($storage?->getClass(), self::ON_REDIS, true)) {
            return null;
        }
        $client = self::definitionOf($container, $storage?->getArguments()[0] ?? null);
        $factory = $client?->getFactory();
        if (!is_array($factory) || !in_array($factory[0], self::CONNECTS, true) || $factory[1] !== 'createConnection') {
            return null;
        }
        /** @var array{mixed, mixed} $arguments */
        $arguments = ($client?->getArguments() ?? []) + [null, []];
        if (!is_string($arguments[0]) || !is_array($arguments[1])) {
            return null;
        }
        return ['dsn' => $arguments[0], 'options' => array_intersect_key($arguments[1], array_flip(RedisDsn::OPTIONS))];
    }
}
