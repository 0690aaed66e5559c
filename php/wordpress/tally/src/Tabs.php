<?php

declare(strict_types=1);

namespace Tally\WordPress;

use Tally\Exception;

/**
 * The HTML of Tally's page in wp-admin.
 */
final class Tabs
{
    public static function page(string $wanted): string
    {
        $tabs = self::permitted();
        $current = isset($tabs[$wanted]) ? $wanted : (string) array_key_first($tabs);
        $links = '';
        foreach ($tabs as $name => $label) {
            $class = $name === $current ? 'nav-tab nav-tab-active' : 'nav-tab';
            $links .= "<a class=\"$class\" href=\"" . esc_url(AdminPage::url($name)) . '">' . esc_html($label) . '</a>';
        }
        try {
            $html = match ($current) {
                'dashboard' => self::dashboard(),
                'logins' => LoginsTab::html(),
                'import' => self::import(),
                default => self::mostRead(),
            };
        } catch (Exception $error) {
            $html = Html::notice('error', $error->getMessage());
        }
        return "<div class=\"wrap\"><h1>Tally</h1><nav class=\"nav-tab-wrapper wp-clearfix\">$links</nav>$html</div>";
    }

    /** @return array<string, string> The labels of the tabs that this user may see. */
    private static function permitted(): array
    {
        $isReal = extension_loaded('tally');
        $tabs = [];
        if (current_user_can(AdminPage::capabilityForTheDashboard())) {
            $tabs['dashboard'] = __('Dashboard', 'tally');
        }
        $tabs['posts'] = __('Most read', 'tally');
        if ($isReal && current_user_can(AdminPage::capabilityForTheNetwork())) {
            $tabs['logins'] = __('Logins', 'tally');
        }
        if ($isReal && current_user_can('manage_options')) {
            $tabs['import'] = __('Import', 'tally');
        }
        return $tabs;
    }

    private static function dashboard(): string
    {
        $address = esc_url(admin_url('admin-post.php?action=tally_dashboard'));
        $style = 'display: block; width: 100%; height: calc(100vh - 150px); min-height: 480px; margin-top: 12px';
        return "<iframe title=\"Tally\" src=\"$address\" style=\"$style\"></iframe>";
    }

    private static function mostRead(): string
    {
        $rows = [];
        foreach (MostRead::posts(50, 30, 'any') as ['post' => $post, 'views' => $views]) {
            $figures = array_map(number_format_i18n(...), [$views, Counts::visitors($post->ID, 30)]);
            $rows[] = [Markup::link($post), ...array_map(esc_html(...), $figures)];
        }
        $headings = [__('In the last 30 days', 'tally'), __('Views', 'tally'), __('Visitors', 'tally')];
        $warning = __('These figures may be too low, since the database could not be read.', 'tally');
        return (tally_degraded() ? Html::notice('warning', $warning) : '')
            . Html::table($headings, $rows, __('No published post has been viewed yet.', 'tally'));
    }

    private static function import(): string
    {
        $rows = [];
        foreach (OldCounts::cases() as $source) {
            $import = new Import($source);
            $views = $import->viewsSoFar();
            $button = $views > 0 ? __('Go on', 'tally') : __('Import', 'tally');
            $rows[] = [$source->title(), esc_html(number_format_i18n($views)), match (true) {
                $import->isDone() => esc_html__('Done', 'tally'),
                $source->exist() => Html::form('tally_import', Html::hidden('source', $source->value), $button),
                default => esc_html__('No counts found', 'tally'),
            }];
        }
        $advice = __("Each plugin's counts are added once. If both have the same views, import only one.", 'tally');
        $headings = [__('Plugin', 'tally'), __('Views imported', 'tally'), ''];
        return '<p>' . esc_html($advice) . '</p>' . Html::table($headings, $rows, '');
    }
}
