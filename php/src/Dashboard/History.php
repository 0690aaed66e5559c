<?php

declare(strict_types=1);

namespace Tally\Dashboard;

use Tally\Report;

/**
 * A key's views and visitors in a period, and in the one before.
 *
 * @internal
 */
final class History
{
    /** With more days than this, a bar stands for a month. With more months, for a year. */
    private const MAX_BARS = 93;

    public readonly Series $views;
    public readonly Series $visitors;
    private readonly Series $viewsBefore;
    private readonly Series $visitorsBefore;

    /** The empty key is the site. */
    public function __construct(string $key, private readonly Period $period)
    {
        $before = $period->previous();
        $history = Report::of('history', $key, $before->from(), $period->to());
        $this->views = Series::of($history->at('views'), $period);
        $this->visitors = Series::of($history->at('visitors'), $period);
        $this->viewsBefore = Series::of($history->at('views'), $before);
        $this->visitorsBefore = Series::of($history->at('visitors'), $before);
    }

    public function totals(): string
    {
        $views = $this->views->comparedWith($this->viewsBefore, 'Views');
        $visitors = $this->visitors->comparedWith($this->visitorsBefore, 'Visitors');
        return "<dl class=\"totals\">$views$visitors</dl>";
    }

    public function byDay(): Table
    {
        $rows = [];
        foreach ($this->period->days() as $offset => $day) {
            $rows[] = [$day, $this->views->sum($offset, 1), $this->visitors->sum($offset, 1)];
        }
        return new Table(['Day', 'Views', 'Visitors'], $rows, $this->isWhole());
    }

    /** In the table below the chart, each bar links to its own days. */
    public function chart(Address $address): string
    {
        if (!$this->views->isWhole) {
            return Html::note('The chart is left out while its days are unknown.');
        }
        $labels = [];
        $series = ['Views' => [], 'Visitors' => []];
        $before = [];
        $rows = [];
        $offset = 0;
        foreach ($this->daysByBar() as $label => $days) {
            $length = count($days);
            $views = $this->views->sum($offset, $length);
            $visitors = $this->visitors->isWhole ? $this->visitors->sum($offset, $length) : null;
            $viewsBefore = $this->viewsBefore->sum($offset, $length);
            $labels[] = (string) $label;
            $series['Views'][] = $views;
            $series['Visitors'][] = $visitors ?? 0;
            $before[] = $viewsBefore;
            $ownDays = $address->with(['period' => '', 'from' => min($days), 'to' => max($days)]);
            $rows[] = [new Link((string) $label, $ownDays), $views, $visitors, $viewsBefore];
            $offset += $length;
        }
        $figures = new Table(['When', 'Views', 'Visitors', 'Views before'], $rows, $this->isWhole());
        return (new Chart($labels, $series, $before))->html($figures);
    }

    private function isWhole(): bool
    {
        return $this->views->isWhole && $this->visitors->isWhole;
    }

    /** @return array<array-key, non-empty-list<string>> By the bar's label. */
    private function daysByBar(): array
    {
        $format = match (true) {
            $this->period->length() <= self::MAX_BARS => 'D j M',
            $this->period->length() <= self::MAX_BARS * 30 => 'M Y',
            default => 'Y',
        };
        $bars = [];
        foreach ($this->period->days() as $day) {
            $bars[Calendar::day($day)->format($format)][] = $day;
        }
        return $bars;
    }
}
