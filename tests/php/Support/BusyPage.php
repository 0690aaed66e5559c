<?php

namespace Tests\Support;

/** A page with a hit, 20 counts and two top lists, under php-fpm, on a site with a history. */
final class BusyPage
{
    /** The pages hit and count this many of the history's keys. */
    public const KEYS = 500;

    /** APCu counts the hits that have been begun and that are done, between which every figure must lie. */
    private const PAGE = <<<'PHP'
        <?php
        $keyOf = fn(int $number) => sprintf('/page/%06d', $number);
        $own = $keyOf(mt_rand(1, KEYS));
        apcu_inc("begun $own");
        tally_hit($own);
        apcu_inc("done $own");

        $hitsSoFar = fn(string $which) => array_map(fn($n) => (int) apcu_fetch("$which {$keyOf($n)}"), range(1, KEYS));
        $isChecked = isset($_GET['checked']);
        $done = $isChecked ? $hitsSoFar('done') : [];
        $counts = [];
        for ($n = 0; $n < 20; $n++) {
            $key = $keyOf(mt_rand(1, KEYS));
            $counts[$key] = tally_hits($key);
        }
        $ofAllTime = array_column(tally_top(10), 'hits', 'key');
        $ofAMonth = array_column(tally_top(10, gmdate('Y-m-d', time() - 29 * 86400)), 'hits', 'key');
        $begun = $isChecked ? $hitsSoFar('begun') : [];

        $isDegraded = tally_degraded();
        apcu_inc($isDegraded ? 'degraded pages' : 'whole pages');
        echo json_encode(compact('counts', 'ofAllTime', 'ofAMonth', 'done', 'begun', 'isDegraded'));
        PHP;
    private const TOTALS = '<?php echo json_encode(apcu_fetch(["degraded pages", "whole pages"]));';
    private const LIMITED = '<?php echo json_encode(tally_limit("login", 100, 3600, cluster: true));';

    public readonly WebServer $web;
    private array $ofAllTime;
    private array $ofAMonth;

    /** The history has been loaded into the site's database. */
    public function __construct(public readonly Site $site, History $history, int $workers)
    {
        $site->extensions[] = 'apcu';
        $site->settings = ['auto_flush' => 5, 'busy_load' => 1000, 'zend_extension' => 'opcache'] + $site->settings;
        $site->settings['opcache.file_update_protection'] = 0;
        $pages = [
            'page.php' => str_replace('KEYS', self::KEYS, self::PAGE),
            'totals.php' => self::TOTALS,
            'limited.php' => self::LIMITED
        ];
        $this->web = WebServer::fpm($site, $pages, ['' => "pm.max_children=$workers"]);
        $this->ofAllTime = $history->totals();
        $this->ofAMonth = $history->totals(29);
    }

    /** Sends a request, and returns the function that waits for its page. That throws if a figure is wrong. */
    public function send(): \Closure
    {
        $response = $this->web->send('/page.php?checked');
        return function () use ($response): array {
            $body = $response()['body'];
            $page = json_decode($body, associative: true) ?? throw new \RuntimeException($body);
            if (!$page['isDegraded']) {
                $this->checkFigures($page['counts'], $this->ofAllTime, $page);
                $this->checkList($page['ofAllTime'], $this->ofAllTime, $page);
                $this->checkList($page['ofAMonth'], $this->ofAMonth, $page);
            }
            return $page;
        };
    }

    /** @return array{'degraded pages': int, 'whole pages': int} */
    public function pagesSoFar(): array
    {
        $none = ['degraded pages' => 0, 'whole pages' => 0];
        return json_decode($this->web->body('/totals.php'), associative: true) + $none;
    }

    private function checkFigures(array $figures, array $history, array $page): void
    {
        foreach ($figures as $key => $hits) {
            $position = (int) basename($key) - 1;
            $least = $history[$key] + ($page['done'][$position] ?? 0);
            $most = $history[$key] + ($page['begun'][$position] ?? 0);
            if ($hits < $least || $hits > $most) {
                throw new \RuntimeException("$key has $hits hits, and not $least to $most");
            }
        }
    }

    /** A key may enter a list 2 s late, in which it gets far fewer than a hundred hits. */
    private function checkList(array $list, array $history, array $page): void
    {
        $this->checkFigures($list, $history, $page);
        for ($number = 1; $number <= self::KEYS; $number++) {
            $key = History::key($number);
            $least = $history[$key] + max(0, ($page['done'][$number - 1] ?? 0) - 100);
            if (!isset($list[$key]) && (count($list) < 10 || $least > min($list))) {
                throw new \RuntimeException("$key is missing from " . json_encode($list));
            }
        }
    }
}
