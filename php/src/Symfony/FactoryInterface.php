<?php

declare(strict_types=1);

namespace Tally\Symfony;

use Symfony\Component\RateLimiter\RateLimiterFactoryInterface;

// Symfony has that interface from 7.3. Messenger takes any factory from 6.2.
if (interface_exists(RateLimiterFactoryInterface::class)) {
    /** @internal */
    interface FactoryInterface extends RateLimiterFactoryInterface
    {
    }
} else {
    // phpcs:disable PSR1.Classes.ClassDeclaration.MultipleClasses
    // @mago-expect analysis:duplicate-definition
    /** @internal */
    interface FactoryInterface
    {
    }
}
