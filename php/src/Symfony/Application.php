<?php

declare(strict_types=1);

namespace Tally\Symfony;

use Symfony\Component\DependencyInjection\ParameterBag\ContainerBagInterface;
use Tally\Fallback\Reach;

/**
 * What tells one application from another that has the same php.ini.
 *
 * @internal
 */
final class Application
{
    /** It may be empty: from Symfony 7.2 an application needs none. */
    public readonly string $secret;
    public readonly string $id;
    private ?string $keySuffix = null;

    public function __construct(ContainerBagInterface $parameters)
    {
        $this->secret = self::secretIn($parameters);
        $identity = $this->secret ?: (string) $parameters->get('kernel.project_dir');
        $this->id = substr(hash_hmac('sha256', self::class, $identity), 0, 8);
    }

    /**
     * A cluster has none. Its server holds only hashes, so `tally limits reset` has to know a key whole.
     * But applications that each have a Redis may still share the store, which remembers refusals.
     */
    public function keySuffix(): string
    {
        if ($this->keySuffix === null) {
            $reach = Reach::now();
            $isApart = $reach->isCluster && ($reach->isApplications || !$reach->isRedisSupplied);
            $this->keySuffix = $isApart ? '' : "|$this->id";
        }
        return $this->keySuffix;
    }

    private static function secretIn(ContainerBagInterface $parameters): string
    {
        try {
            return (string) $parameters->get('kernel.secret');
        } catch (\InvalidArgumentException) {
            return '';
        }
    }
}
