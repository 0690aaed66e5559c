<?php

declare(strict_types=1);

namespace Tally\Dashboard;

/**
 * A cell that leads to another view.
 *
 * @internal
 */
final class Link
{
    public function __construct(public readonly string $text, public readonly Address $address)
    {
    }
}
