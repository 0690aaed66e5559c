<?php

namespace Tests\Api;

use Tests\Support\Machine;
use Tests\Support\ReleaseFiles;
use Tests\Support\TestCase;

/** Opens files that earlier code wrote. The tests in tests/php/Upgrade run that code itself. */
final class CompatibilityTest extends TestCase
{
    /** @dataProvider \Tests\Support\ReleaseFiles::all */
    public function testTheStoreOutboxAndDatabaseOfAReleaseOpenWhole(ReleaseFiles $files): void
    {
        $files->history::assertWhole($files->site());
    }

    /** @group quick */
    public function testTheStoreAndDatabaseOfFormatOneOpenWhole(): void
    {
        $site = $this->site(settings: ['members_fields' => 'page']);
        foreach (['store', 'tally.sqlite'] as $name) {
            $packed = file_get_contents(Machine::ROOT . "/tests/fixtures/format-1/$name.gz");
            $site->write("stores/main/$name", gzdecode($packed));
        }
        $now = self::NOON + 300;
        [$before, $after, $next] = $site->run(static function () use ($now) {
            tally_freeze_time($now);
            $read = fn() => [
                tally_hits(),
                tally_recent_hits(),
                tally_hits("caf\xe9"),
                tally_member(23),
                tally_member('bob')['hits'],
                CEventLimitReached(1, 'event'),
                tally_limit('limit', 100, 86400, 0)->remaining,
                tally_limit('limit', 40, 86400)->retryAfter,
                tally_bucket('bucket', 10, 0.0001, 0)->remaining,
                array_column(tally_admin('expiry_list')['live'], 'url')
            ];
            $before = $read();
            tally_flush();
            $after = $read();
            tally_freeze_time($now + 86400);
            return [$before, $after, tally_notify('mail', 1, 86400, 'ann@example.org', 'Next')];
        });
        $member = ['hits' => 2, 'seen' => self::NOON + 200, 'page' => '/round/2'];
        $expected = [10, 10, 14, $member, 2, 1, 20, 86301, 4, ['http://example.org/1', 'http://example.org/2']];
        $this->assertSame([$expected, $expected, true], [$before, $after, $next]);
        $this->assertSame([10, 14], [$site->database->siteHits(), $site->database->keyedHits()]);
        $this->assertCount(2, preg_grep('/^Subject: (Kept|Next \(\+1 more\))$/m', $site->sentMail()));
        $this->assertSound($site);
    }
}
