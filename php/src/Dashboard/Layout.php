<?php

declare(strict_types=1);

namespace Tally\Dashboard;

use Tally\Exception;
use Tally\Report;
use Tally\Text;

/**
 * The document around a view: its title, the links to the others, and the site's health.
 *
 * @internal
 */
final class Layout
{
    /** The labels, by the value of the parameter `show`. */
    private const VIEWS = [
        '' => 'Overview',
        'pages' => 'Pages',
        'referrers' => 'Referrers',
        'now' => 'Now',
        'limits' => 'Limits',
        'health' => 'Health',
    ];
    private const SECONDS_UNTIL_A_RETRY = 10;

    public function __construct(private readonly string $title, private readonly Address $address)
    {
    }

    public static function status(): Report
    {
        try {
            return Report::of('dashboard_status');
        } catch (Exception) {
            // This one does not throw, and says why there is no store.
            return new Report(tally_status());
        }
    }

    /** The view is rendered first, so that the health shown covers its reads. */
    public function around(string $viewHtml): string
    {
        $isPartial = tally_degraded();
        // The health view has just run the checks, so tally_status() has their results without running them again.
        $status = $this->address->text('show') === 'health' ? new Report(tally_status()) : self::status();
        $site = Text::html($status->text('site'));
        $header = "<small>$site</small>{$this->badge($status, $isPartial)}{$this->navigation()}";
        if (!$status->has('database_error') || !$isPartial) {
            $viewHtml = $this->worstFinding($status) . $viewHtml;
        }
        if (!$isPartial) {
            return $this->document($header, $viewHtml);
        }
        if ($status->has('database_error')) {
            $why = "The database cannot be read, so some figures are unknown: {$status->text('database_error')}";
            return $this->document($header, Html::problem($why) . $viewHtml);
        }
        foreach ($status->texts('problems') as $problem) {
            if (str_contains($problem, 'tally.timezone')) {
                return $this->document($header, Html::problem("Figures by day are unknown: $problem") . $viewHtml);
            }
        }
        $why = 'Some figures are unknown so far, and this page will try again. '
            . 'The database may need longer for them; if they stay unknown, Health says why.';
        $retry = '<meta http-equiv="refresh" content="' . self::SECONDS_UNTIL_A_RETRY . '">';
        return $this->document($header, Html::problem($why) . $viewHtml, $retry);
    }

    public function withoutSite(string $html): string
    {
        return $this->document('', $html);
    }

    /** The overview says what is wrong and what to do, since an owner may open nothing else. */
    private function worstFinding(Report $status): string
    {
        $level = $status->text('health.level');
        if ($level === 'ok' || $this->address->text('show') !== '') {
            return '';
        }
        $finding = Text::html("{$status->text('health.headline')}: {$status->text('health.findings.0.message')}");
        return "<p class=\"finding $level\">$finding</p>";
    }

    private function badge(Report $status, bool $isPartial): string
    {
        $level = $status->text('health.level');
        $headline = $status->text('health.headline');
        if ($isPartial && $level === 'ok') {
            $level = 'warning';
            $headline = 'Figures missing';
        }
        return "<p class=\"badge $level\">" . Html::link($this->address->ofView('health'), $headline) . '</p>';
    }

    private function navigation(): string
    {
        $current = $this->address->text('show');
        $links = '';
        foreach (self::VIEWS as $view => $name) {
            $isCurrent = $view === $current || ($view === 'pages' && $current === 'page');
            $links .= Html::link($this->address->ofView($view), $name, $isCurrent);
        }
        return "<nav aria-label=\"Views\">$links</nav>";
    }

    private function document(string $restOfHeaderHtml, string $mainHtml, string $moreHeadHtml = ''): string
    {
        $title = Text::html($this->title);
        $view = self::VIEWS[$this->address->text('show')] ?? 'Page';
        $style = (string) file_get_contents(__DIR__ . '/style.css');
        return <<<HTML
            <!doctype html>
            <html lang="en">
            <meta charset="utf-8">
            <meta name="viewport" content="width=device-width, initial-scale=1">
            <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
            $moreHeadHtml
            <title>$view · $title</title>
            <style>$style</style>
            <header><h1>$title</h1>$restOfHeaderHtml</header>
            <main>
            $mainHtml
            </main>
            </html>
            HTML;
    }
}
