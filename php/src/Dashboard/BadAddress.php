<?php

declare(strict_types=1);

namespace Tally\Dashboard;

/**
 * A mistake in the dashboard's address. The message is for the person who made it.
 *
 * @internal
 */
final class BadAddress extends \RuntimeException
{
}
