<?php

declare(strict_types=1);

namespace Tally\Symfony\Compiler;

use Symfony\Component\Config\Definition\BaseNode;
use Symfony\Component\Config\Definition\ConfigurationInterface;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Extension\ConfigurationExtensionInterface;
use Symfony\Component\DependencyInjection\ParameterBag\EnvPlaceholderParameterBag;

/**
 * Another bundle's settings, merged from all their files by that bundle's own rules.
 *
 * @internal
 */
final class Settings
{
    /** @var array<mixed> As the application wrote them. */
    private readonly array $written;
    /** @var array<mixed> With the defaults. */
    private readonly array $complete;
    /** Reading a variable of the environment in the real one would oblige some service to use it. */
    private readonly ContainerBuilder $scratch;

    public function __construct(ContainerBuilder $container, string $alias)
    {
        $parameters = new EnvPlaceholderParameterBag($container->getParameterBag()->all());
        BaseNode::setPlaceholderUniquePrefix($parameters->getEnvPlaceholderUniquePrefix());
        $this->scratch = new ContainerBuilder($parameters);

        /** @var list<array<mixed>> $files */
        $files = $parameters->resolveValue($container->getExtensionConfig($alias));
        /** @var ConfigurationExtensionInterface $extension */
        $extension = $container->getExtension($alias);
        /** @var ConfigurationInterface $configuration */
        $configuration = $extension->getConfiguration($files, $container);
        $tree = $configuration->getConfigTreeBuilder()->buildTree();
        $written = [];
        foreach ($files as $file) {
            /** @var array<mixed> $written */
            $written = $tree->merge($written, $tree->normalize($file));
        }
        $this->written = $written;
        /** @var array<mixed> $complete */
        $complete = $tree->finalize($written);
        $this->complete = $complete;
    }

    /** @return array<mixed> */
    public function written(string ...$path): array
    {
        return $this->section($this->written, $path);
    }

    /** @return array<mixed> */
    public function complete(string ...$path): array
    {
        return $this->section($this->complete, $path);
    }

    /**
     * @param array<mixed> $section
     * @param array<string> $path
     * @return array<mixed> With a variable of the environment as `%env(NAME)%`.
     */
    private function section(array $section, array $path): array
    {
        foreach ($path as $name) {
            /** @var array<mixed> $section */
            $section = $section[$name] ?? [];
        }
        /** @var array<mixed> */
        return $this->scratch->resolveEnvPlaceholders($section);
    }
}
