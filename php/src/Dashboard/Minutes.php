<?php

declare(strict_types=1);

namespace Tally\Dashboard;

use Tally\Report;
use Tally\Text;

/**
 * The site's views in the last two days, which are kept by the minute.
 *
 * @internal
 */
final class Minutes
{
    /** @var array<string, int> By the time of day at which each bar starts. */
    private array $views = [];
    private readonly bool $isWhole;

    /**
     * @param int $start Of the first minute. The last is this one.
     * @param positive-int $minutesABar
     */
    public function __construct(Calendar $calendar, int $start, int $minutesABar)
    {
        // Its keys are the Unix times at which the minutes start.
        $hits = Report::of('hits_by_minute', max(1, $calendar->now - $start + 1));
        $this->isWhole = !tally_degraded();
        foreach (array_chunk(range(0, intdiv($calendar->now - $start, Text::MINUTE)), $minutesABar) as $minutes) {
            $times = array_map(static fn (int $minute): int => $start + $minute * Text::MINUTE, $minutes);
            // The hour that is repeated when the clocks go back is one bar.
            $label = $calendar->at($times[0])->format('H:i');
            $views = array_sum(array_map(static fn (int $time): int => $hits->int((string) $time), $times));
            $this->views[$label] = ($this->views[$label] ?? 0) + (int) $views;
        }
    }

    public function table(): Table
    {
        $rows = [];
        foreach ($this->views as $time => $views) {
            $rows[] = [$time, $views];
        }
        return new Table(['Time', 'Views'], $rows, $this->isWhole);
    }

    public function chart(): string
    {
        if (!$this->isWhole) {
            return Html::note('The chart is left out while its minutes are unknown.');
        }
        return (new Chart(array_keys($this->views), ['Views' => array_values($this->views)]))->html($this->table());
    }
}
