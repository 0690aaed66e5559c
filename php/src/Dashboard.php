<?php

declare(strict_types=1);

namespace Tally;

use Tally\Dashboard\Panels;
use Tally\Dashboard\Table;

/**
 * A read-only page about this site. It has no login of its own, so render it behind the application's.
 */
final class Dashboard
{
    public function __construct(private readonly string $title = 'Tally')
    {
    }

    /** A whole HTML document, with no script and nothing to load from elsewhere. */
    public function render(): string
    {
        $sections = self::sections();
        $totals = self::htmlOrError(Panels::totals(...));
        // The status is read last, so that it knows how the reads above went.
        $status = self::status();

        $title = Text::html($this->title);
        $site = Text::html($status->text('site'));
        $badge = self::badge($status);
        $health = Table::whole([], Health::rows($status));
        $style = (string) file_get_contents(__DIR__ . '/Dashboard/style.css');
        return <<<HTML
            <!doctype html>
            <html lang="en">
            <meta charset="utf-8">
            <meta name="viewport" content="width=device-width, initial-scale=1">
            <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
            <meta http-equiv="refresh" content="60">
            <title>$title</title>
            <style>$style</style>
            <header><h1>$title <small>$site</small></h1>$badge</header>
            <main>
            $totals
            $sections<section class="wide" id="health"><h2>Health</h2>$health</section>
            </main>
            </html>
            HTML;
    }

    private static function sections(): string
    {
        $panels = [
            'Hits by minute, last 2 hours' => Panels::hitsByMinute(...),
            'Hits by day, last 30 days' => Panels::hitsByDay(...),
            'Top pages, last 7 days' => Panels::topPages(...),
            'Members online' => Panels::membersOnline(...),
            'Limits now reached' => Panels::limitsReached(...),
            'Expired pages' => Panels::expiredPages(...),
        ];
        $html = '';
        foreach ($panels as $heading => $panel) {
            $content = self::htmlOrError($panel);
            $html .= "<section><h2>$heading</h2>$content</section>\n";
        }
        return $html;
    }

    /**
     * A panel that cannot be read says why in its place, and the rest of the page is still shown.
     *
     * @param callable(): string $panel
     */
    private static function htmlOrError(callable $panel): string
    {
        try {
            return $panel();
        } catch (Exception $error) {
            return '<p class="critical">' . Text::html($error->getMessage()) . '</p>';
        }
    }

    private static function status(): Report
    {
        try {
            return Report::of('dashboard_status');
        } catch (Exception) {
            // This one does not throw, and says why there is no store.
            return new Report(tally_status());
        }
    }

    private static function badge(Report $status): string
    {
        $level = $status->text('health.level');
        $headline = Text::html($status->text('health.headline'));
        return "<a class=\"$level\" href=\"#health\">$headline</a>";
    }
}
