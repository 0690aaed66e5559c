<?php

/**
 * Fills a site with made-up traffic: a year of it, or as many days as the argument says. It needs tally.testing=1.
 */

declare(strict_types=1);

$pages = [
    '/', 'article:bees', '/people.php', 'article:moss', 'article:tides', '/contact.php', '/login.php', '/browse.php',
];
$referrers = [
    'search.example', 'news.example', 'forum.example', 'social.example', 'blog.example', 'wiki.example', 'mail.example',
];
$agent = 'Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0';

// A position among so many, of which the first are the likeliest.
$skewed = fn (int $count): int => (int) ($count * (mt_rand(0, 9999) / 10000) ** 2.5);

// The site grows over the year, is quieter at weekends, and is in the news now and then.
$visitsOn = function (int $time, int $daysAgo): int {
    $growth = 900 - 1.5 * $daysAgo;
    $weekday = date('N', $time) >= 6 ? 0.6 : 1;
    $news = $daysAgo % 53 === 9 ? 2.2 : 1;
    return (int) ($growth * $weekday * $news * mt_rand(88, 112) / 100);
};

$visit = function () use ($pages, $referrers, $agent, $skewed): void {
    $server = ['HTTP_USER_AGENT' => $agent, 'REMOTE_ADDR' => '2001:db8:' . dechex(mt_rand(0, 20000)) . '::1'];
    if (mt_rand(0, 9) < 6) {
        $server['HTTP_REFERER'] = 'https://' . $referrers[$skewed(count($referrers))];
    }
    for ($views = 1 + $skewed(6); $views > 0; $views--) {
        $page = mt_rand(0, 5) > 0 ? $pages[$skewed(count($pages))] : '/notes/made-up-' . (1 + $skewed(60));
        tally_view($page, $server);
        unset($server['HTTP_REFERER']);
    }
};

mt_srand(1);
$now = time();
for ($daysAgo = (int) ($argv[1] ?? 365) - 1; $daysAgo >= 0; $daysAgo--) {
    $midnight = strtotime("midnight -$daysAgo days", $now);
    $times = [];
    for ($visits = $visitsOn($midnight, $daysAgo); $visits > 0; $visits--) {
        $times[] = $midnight + mt_rand(0, 43200) + mt_rand(0, 43199);
    }
    sort($times);
    foreach (array_filter($times, fn (int $time): bool => $time <= $now) as $time) {
        // Only the last two days are kept by the minute.
        tally_freeze_time($daysAgo < 2 ? $time : $midnight + 43200);
        $visit();
    }
}
tally_freeze_time(null);
tally_flush();
