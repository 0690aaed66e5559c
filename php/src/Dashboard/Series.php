<?php

declare(strict_types=1);

namespace Tally\Dashboard;

use Tally\Report;
use Tally\Text;

/**
 * Views or visitors, on each day of a period.
 *
 * @internal
 */
final class Series
{
    /** @param list<int> $days */
    private function __construct(public readonly array $days, public readonly bool $isWhole)
    {
    }

    /** @param Report $history One half of the answer of that operation, which may cover more days. */
    public static function of(Report $history, Period $period): self
    {
        $byDay = $history->at('days');
        return new self(array_map($byDay->int(...), $period->days()), $history->flag('is_whole'));
    }

    /** Of $length days from the one at $offset, or of all. */
    public function sum(int $offset = 0, ?int $length = null): int
    {
        // A sum that overflows becomes a float, and stops here at the largest integer.
        return min(PHP_INT_MAX, array_sum(array_slice($this->days, $offset, $length)));
    }

    /** The total, as a card. */
    public function comparedWith(self $before, string $name): string
    {
        $total = Text::number($this->sum());
        if (!$this->isWhole) {
            $known = $this->sum() > 0 ? "At least $total" : 'It cannot be read now';
            return "<div><dt>$name<dd class=\"total unknown\">Unknown<dd>$known</div>";
        }
        return "<div><dt>$name<dd class=\"total\">$total<dd>{$this->change($before->sum())}</div>";
    }

    private function change(int $before): string
    {
        if ($before === 0) {
            return 'None in the period before';
        }
        $percent = round(100 * ($this->sum() - $before) / $before);
        $from = Text::number($before);
        return match ($percent <=> 0) {
            1 => '<b class="ok">Up ' . number_format($percent) . "%</b> from $from",
            -1 => '<b class="critical">Down ' . number_format(-$percent) . "%</b> from $from",
            default => "About the same as $from",
        };
    }
}
