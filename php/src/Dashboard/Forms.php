<?php

declare(strict_types=1);

namespace Tally\Dashboard;

use Tally\Text;

/**
 * The forms for choosing a period and for searching.
 *
 * @internal
 */
final class Forms
{
    public static function period(Address $address, Period $period): string
    {
        $undated = $address->with(['period' => '', 'from' => '', 'to' => '', 'skip' => '']);
        $links = '';
        foreach (Period::NAMED as $name => $words) {
            $links .= Html::link($undated->with(['period' => $name]), $words, $name === $period->name);
        }
        $from = $address->field('from');
        $to = $address->field('to');
        return <<<HTML
            <div class="controls">
            <nav class="periods" aria-label="Period">$links</nav>
            <form class="dates">{$undated->hiddenFields()}
            <label>From <input type="date" name="$from" value="{$period->from()}" required></label>
            <label>To <input type="date" name="$to" value="{$period->to()}" required></label>
            <button>Show</button>
            </form>
            </div>
            HTML;
    }

    public static function search(Address $address, string $label): string
    {
        $hidden = $address->with(['find' => '', 'skip' => ''])->hiddenFields();
        $find = $address->field('find');
        $value = Text::html($address->text('find'));
        return <<<HTML
            <form role="search">$hidden
            <label>$label <input type="search" name="$find" value="$value" autocapitalize="none"></label>
            <button>Find</button>
            </form>
            HTML;
    }
}
