<?php

declare(strict_types=1);

namespace Tally\Dashboard;

use Tally\Exception;
use Tally\Text;

/**
 * Small pieces of a page. An argument is plain text unless its name says that it is HTML.
 *
 * @internal
 */
final class Html
{
    public static function link(Address $address, string $text, bool $isCurrent = false): string
    {
        $href = htmlspecialchars($address->href());
        $current = $isCurrent ? ' aria-current="page"' : '';
        return "<a href=\"$href\"$current>" . Text::html($text) . '</a>';
    }

    public static function section(string $heading, string $html, bool $isHalf = false): string
    {
        $class = $isHalf ? ' class="half"' : '';
        return "<section$class><h2>" . Text::html($heading) . "</h2>$html</section>\n";
    }

    public static function note(string $text): string
    {
        return '<p class="note">' . self::withCommands($text) . '</p>';
    }

    public static function problem(string $text): string
    {
        return '<p class="problem" role="alert">' . self::withCommands($text) . '</p>';
    }

    /** The links that end a section. */
    public static function actions(string ...$linksHtml): string
    {
        return '<p class="actions">' . implode(' ', $linksHtml) . '</p>';
    }

    public static function download(Address $address, string $table): string
    {
        return self::link($address->with(['csv' => $table, 'skip' => '']), 'Download CSV');
    }

    /**
     * Shows the error in place of a part that cannot be read, so that the rest of the page is still shown.
     *
     * @param callable(): string $html
     */
    public static function orUnknown(callable $html): string
    {
        try {
            return $html();
        } catch (Exception $error) {
            return self::problem("Unknown: {$error->getMessage()}");
        }
    }

    /** Messages have their commands between backticks. */
    private static function withCommands(string $text): string
    {
        return (string) preg_replace('/`(tally [^`]*)`/', '<code>$1</code>', Text::html($text));
    }
}
