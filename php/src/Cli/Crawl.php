<?php

declare(strict_types=1);

namespace Tally\Cli;

use Tally\Report;

/**
 * The work of `tally expiry scan`: reads an address and, if that is a sitemap, all that it lists.
 *
 * The extension fetches each address and gives its verdict. This class keeps the queue and sorts the answers.
 */
final class Crawl
{
    private const MAX_ADDRESSES = 1_000_000;
    /** The verdicts of a page whose date is not known. `carried` means that it could not be fetched. */
    private const UNREAD = ['carried', 'unreadable'];
    private const GONE = 'the server has nothing there (404 or 410); check the address';

    /** @var list<string> Every address found so far, in the order in which they are read. */
    private array $queue = [];

    /** @var array<string, bool> For every address in the queue, whether it is expected to be a sitemap. */
    private array $mustBeSitemap = [];

    private int $pages = 0;

    /** @var list<mixed> */
    private array $expired = [];

    /** @var list<mixed> */
    private array $unread = [];

    public function __construct(private readonly string $start, private readonly bool $isDry)
    {
        $this->queue[] = $start;
        $this->mustBeSitemap[$start] = self::isNamedLikeSitemap($start);
    }

    /** Gives the number of `pages`, the `expired` ones, and under `problems` whatever could not be read. */
    public function run(Output $output): Report
    {
        // The queue grows while it is read.
        for ($next = 0; $next < count($this->queue); $next++) {
            $this->visit($this->queue[$next]);
            $output->progress($next + 1, count($this->queue));
        }
        return new Report(['pages' => $this->pages, 'expired' => $this->expired, 'problems' => $this->unread]);
    }

    private function visit(string $url): void
    {
        $mustBeSitemap = $this->mustBeSitemap[$url] ?? false;
        // An error page that is sent in place of a sitemap may carry a date, and must not be recorded.
        $answer = self::fetch($url, isDry: $this->isDry || $mustBeSitemap);

        if ($answer->has('sitemap')) {
            $leftOut = $this->queueAddressesOf($answer);
            $whyUnread = self::whySitemapIsIncomplete($answer, $leftOut);
        } elseif ($mustBeSitemap) {
            $whyUnread = self::whyItIsNoSitemap($answer);
        } else {
            $this->pages++;
            $whyUnread = $this->whyPageIsMissed($url, $answer);
        }

        $verdict = $answer->text('verdict');
        if ($whyUnread !== null) {
            $this->unread[] = ['url' => $url, 'verdict' => 'unreadable', 'reason' => $whyUnread];
        } elseif ($verdict === 'expired') {
            $this->expired[] = $answer->data;
        } elseif (in_array($verdict, self::UNREAD, true)) {
            $this->unread[] = $answer->data;
        }
    }

    /** Unless $isDry, the extension also records an expired page for Sunday's recheck. */
    private static function fetch(string $url, bool $isDry): Report
    {
        try {
            return Report::of('expiry_scan', $url, $isDry);
        } catch (\Tally\Exception $error) {
            return new Report(['url' => $url, 'verdict' => 'carried', 'reason' => $error->getMessage()]);
        }
    }

    /** Returns how many found no room in the queue. */
    private function queueAddressesOf(Report $sitemap): int
    {
        $leftOut = 0;
        foreach ($sitemap->texts('sitemap') as $url) {
            $isQueued = isset($this->mustBeSitemap[$url]);
            if ($isQueued) {
                continue;
            }
            if (count($this->queue) === self::MAX_ADDRESSES) {
                $leftOut++;
                continue;
            }
            $this->queue[] = $url;
            $this->mustBeSitemap[$url] = $sitemap->flag('is_index') || self::isSitemapFile($url);
        }
        return $leftOut;
    }

    private static function whySitemapIsIncomplete(Report $sitemap, int $leftOut): ?string
    {
        if ($leftOut > 0) {
            $max = number_format(self::MAX_ADDRESSES);
            return "$leftOut of its addresses are past the $max that one scan takes; scan this sitemap by itself";
        }
        $blank = $sitemap->int('entries_without_address');
        if ($blank > 0) {
            return "$blank of its entries have no address";
        }
        return null;
    }

    /** Null if it could not be fetched, since the answer then has a reason of its own. */
    private static function whyItIsNoSitemap(Report $answer): ?string
    {
        if ($answer->flag('is_gone')) {
            return self::GONE;
        }
        if ($answer->text('verdict') === 'carried') {
            return null;
        }
        return 'it is no sitemap in XML, RSS, Atom or text; the server may have sent an error page';
    }

    /** A listed page that is gone is no problem. But if the address that was typed is gone, nothing was scanned. */
    private function whyPageIsMissed(string $url, Report $answer): ?string
    {
        if ($url === $this->start && $answer->flag('is_gone')) {
            return self::GONE;
        }
        return null;
    }

    /** Whether someone who gives this address means a sitemap or a feed, and not a page. */
    private static function isNamedLikeSitemap(string $url): bool
    {
        $path = (string) parse_url($url, PHP_URL_PATH);
        $query = (string) parse_url($url, PHP_URL_QUERY);
        return preg_match('~\.(xml|txt|gz|rss|atom|rdf)$|/(feed|rss2?|atom)(\.php)?/?$~i', $path) === 1
            || preg_match('~sitemap[^/.]*(\.php|\.aspx?)?/?$~i', $path) === 1
            || preg_match('~sitemap|\b(feed|rss|atom)\b~i', $query) === 1;
    }

    /** Some sites list further sitemaps among their pages, with no index. */
    private static function isSitemapFile(string $url): bool
    {
        return preg_match('~sitemap[^/]*\.(xml|txt)(\.gz)?$~i', $url) === 1;
    }
}
