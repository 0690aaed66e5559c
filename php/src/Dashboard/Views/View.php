<?php

declare(strict_types=1);

namespace Tally\Dashboard\Views;

use Tally\Dashboard\Address;
use Tally\Dashboard\Calendar;
use Tally\Dashboard\Table;

/**
 * One page of the dashboard. It reads its data only when asked for its HTML or a table.
 *
 * @internal
 */
abstract class View
{
    public function __construct(protected readonly Address $address, protected readonly Calendar $calendar)
    {
    }

    abstract public function html(): string;

    /** One of its tables, for a download. Null if it has none of that name. */
    abstract public function table(string $name): ?Table;
}
