<?php

declare(strict_types=1);

namespace Tally\Symfony;

use Symfony\Component\DependencyInjection\ParameterBag\ContainerBagInterface;

/** @internal */
final class Secret
{
    /** The application's, or '': from Symfony 7.2 it needs none. */
    public static function of(ContainerBagInterface $parameters): string
    {
        try {
            return (string) $parameters->get('kernel.secret');
        } catch (\InvalidArgumentException) {
            return '';
        }
    }
}
