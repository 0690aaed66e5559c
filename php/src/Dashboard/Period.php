<?php

declare(strict_types=1);

namespace Tally\Dashboard;

use DateInterval;
use DateTimeImmutable;
use Tally\Text;

/**
 * The days that a view is about. Both ends are included.
 *
 * @internal
 */
final class Period
{
    /** The labels, by the value of the parameter `period`. */
    public const NAMED = [
        'today' => 'Today',
        '7d' => '7 days',
        '30d' => '30 days',
        'month' => 'Last month',
        'year' => 'A year',
    ];
    private const USUAL = '30d';
    private const MAX_YEARS = 50;

    /** @param string $name '' for any other dates. */
    private function __construct(
        public readonly DateTimeImmutable $first,
        public readonly DateTimeImmutable $last,
        public readonly string $name = '',
    ) {
    }

    public static function at(Address $address, Calendar $calendar): self
    {
        $today = $calendar->today();
        $from = trim($address->text('from'));
        $to = trim($address->text('to'));
        if ($from !== '' || $to !== '') {
            $last = $to === '' ? $today : self::parse($to);
            return self::between($from === '' ? $last : self::parse($from), $last);
        }
        $name = strtolower(trim($address->text('period'))) ?: self::USUAL;
        $known = implode(', ', array_keys(self::NAMED));
        return match ($name) {
            'today' => self::endingOn($today, 1, $name),
            '7d' => self::endingOn($today, 7, $name),
            '30d' => self::endingOn($today, 30, $name),
            'year' => self::endingOn($today, 365, $name),
            'month' => self::monthBefore($today),
            default => throw new BadAddress("\"$name\" is no period. Choose one of $known."),
        };
    }

    /** The period of the same length that ends where this one begins. For a whole month, the month before. */
    public function previous(): self
    {
        if ($this->from() === $this->last->format('Y-m-01') && $this->to() === $this->first->format('Y-m-t')) {
            return self::monthBefore($this->first);
        }
        return self::endingOn(self::daysBefore($this->first, 1), $this->length());
    }

    /** In days. */
    public function length(): int
    {
        return intdiv($this->last->getTimestamp() - $this->first->getTimestamp(), Text::DAY) + 1;
    }

    public function from(): string
    {
        return $this->first->format('Y-m-d');
    }

    public function to(): string
    {
        return $this->last->format('Y-m-d');
    }

    /** @return list<string> As `Y-m-d`. */
    public function days(): array
    {
        $days = [];
        for ($time = $this->first->getTimestamp(); $time <= $this->last->getTimestamp(); $time += Text::DAY) {
            $days[] = gmdate('Y-m-d', $time);
        }
        return $days;
    }

    public function inWords(): string
    {
        $last = $this->last->format('j M Y');
        return $this->length() === 1 ? $last : "{$this->first->format('j M Y')} to $last";
    }

    private static function between(DateTimeImmutable $first, DateTimeImmutable $last): self
    {
        $period = new self($first, $last);
        if ($period->length() < 1) {
            throw new BadAddress("The first day, {$period->from()}, is after the last, {$period->to()}. Swap them.");
        }
        if ($period->length() > self::MAX_YEARS * 366) {
            throw new BadAddress('A period is ' . self::MAX_YEARS . ' years at most. Choose a later first day.');
        }
        return $period;
    }

    private static function endingOn(DateTimeImmutable $last, int $days, string $name = ''): self
    {
        return new self(self::daysBefore($last, $days - 1), $last, $name);
    }

    private static function monthBefore(DateTimeImmutable $day): self
    {
        $last = self::daysBefore($day, (int) $day->format('j'));
        return new self(Calendar::day($last->format('Y-m-01')), $last, 'month');
    }

    private static function daysBefore(DateTimeImmutable $day, int $days): DateTimeImmutable
    {
        return $day->sub(new DateInterval("P{$days}D"));
    }

    /** The year has to come first, since any other order has two meanings. */
    private static function parse(string $text): DateTimeImmutable
    {
        $parts = [];
        $pattern = '~^(?|(\d{4})[-/.](\d\d?)[-/.](\d\d?)|(\d{4})(\d\d)(\d\d))$~';
        if (preg_match($pattern, $text, $parts) === 1) {
            [$year, $month, $day] = [(int) $parts[1], (int) $parts[2], (int) $parts[3]];
            if ($year >= 1900 && checkdate($month, $day, $year)) {
                return Calendar::day("$year-$month-$day");
            }
        }
        throw new BadAddress("\"$text\" is no date from 1900 on. Write it with the year first, as 2026-06-15.");
    }
}
