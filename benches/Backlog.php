<?php

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\MysqlServer;
use Tests\Support\Site;

/** Whether a warm list slows down as the unflushed keys or members grow from 1,000 to 100,000. */
final class Backlog
{
    private const FEW = 1000;
    private const MANY = 100_000;
    private const ROUNDS = 3;

    public static function topLists(): void
    {
        foreach (LargeSite::all() as $site) {
            $hosts = [self::withKeys($site, self::FEW), self::withKeys($site, self::MANY)];
            self::compare("a warm `tally_top(10)`, 100,000 keys unflushed: $site->name", $hosts, 'tally_top');
        }
    }

    /** Members are in a table of their own, so the shape of the site's hits plays no part. */
    public static function membersOnline(): void
    {
        $newSites = [
            'MariaDB' => fn(): Site => new Site([], MysqlServer::shared()->create()),
            'SQLite' => fn(): Site => new Site()
        ];
        foreach ($newSites as $database => $newSite) {
            $hosts = [self::withMembers($newSite(), self::FEW), self::withMembers($newSite(), self::MANY)];
            $measure = "`tally_members_online()`, 1,000 online of 100,000 unflushed: $database";
            self::compare($measure, $hosts, 'tally_members_online');
        }
    }

    /** A new host, with so many keys unflushed. They are those of the million-key site. */
    private static function withKeys(LargeSite $site, int $count): Site
    {
        $prefixes = array_map(Tenants::prefix(...), range(0, intdiv($count, Tenants::KEYS_EACH) - 1));
        $keysEach = Tenants::KEYS_EACH;
        $host = $site->newHost();
        $host->run(static function () use ($prefixes, $keysEach): void {
            mt_srand(1);
            foreach ($prefixes as $prefix) {
                times($keysEach, fn(int $page) => tally_hit(sprintf('%s%02d', $prefix, $page), mt_rand(1, 20)));
            }
        });
        return $host;
    }

    /** The answer has the same size on both sides: all but 1,000 members were seen too long ago to be online. */
    private static function withMembers(Site $site, int $count): Site
    {
        $online = self::FEW;
        MemberReads::addTable($site)->run(static function () use ($count, $online): void {
            tally_freeze_time(time() - 600);
            times($count, fn(int $member) => tally_member_hit($member + 1));
            tally_freeze_time(null);
            times($online, fn(int $member) => tally_member_hit($member + 1));
        });
        return $site;
    }

    /** @param array{Site, Site} $hosts That with few unflushed, and that with many. */
    private static function compare(string $measure, array $hosts, string $function): void
    {
        $few = [];
        $many = [];
        for ($round = 0; $round < self::ROUNDS; $round++) {
            $few[] = self::callForASecond($hosts[0], $function);
            $many[] = self::callForASecond($hosts[1], $function);
        }
        if ($few[0]['length'] !== $many[0]['length']) {
            throw new \RuntimeException("$function gave answers of different lengths: " . json_encode([$few, $many]));
        }
        $median = fn(array $rounds, string $figure): float => Table::median(array_column($rounds, $figure));
        Table::atMost($measure, $median($many, 'mean'), '1,000 unflushed', $median($few, 'mean'), target: 3);
        $longest = 'the longest call in a second';
        Table::atMost($longest, $median($many, 'longest'), '1,000 unflushed', $median($few, 'longest'), target: null);
    }

    /**
     * One call a second goes through all that is unflushed. So the calls are timed for a second, and not by number.
     *
     * @return array{mean: float, longest: float, length: int} Seconds a call, and the length of the answer.
     */
    private static function callForASecond(Site $site, string $function): array
    {
        [$figures, $isDegraded] = $site->run(static function () use ($function): array {
            $length = count($function());
            $calls = 0;
            $longest = 0;
            $start = hrtime(true);
            for ($now = $start; $now - $start < 1.1e9; $calls++) {
                $before = $now;
                $function();
                $now = hrtime(true);
                $longest = max($longest, $now - $before);
            }
            $mean = ($now - $start) / $calls;
            return [['mean' => $mean / 1e9, 'longest' => $longest / 1e9, 'length' => $length], tally_degraded()];
        });
        if ($isDegraded) {
            throw new \RuntimeException("$function was degraded: {$site->log()}");
        }
        return $figures;
    }
}
