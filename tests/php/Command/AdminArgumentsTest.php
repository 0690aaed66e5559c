<?php

namespace Tests\Command;

use Tests\Support\TestCase;

/** @group quick */
final class AdminArgumentsTest extends TestCase
{
    public static function mistakes(): array
    {
        return [
            ['outbox_drop', [12345], '$arguments[0] of "outbox_drop" (id) must be a string or null'],
            ['outbox_drop', [false], '(id) must be a string'],
            ['outbox_drop', [['0123456789abcdef']], '(id) must be a string'],
            ['outbox_drop', [new \stdClass()], '(id) must be a string'],
            ['outbox_drop', [null, '0123456789abcdef'], '$arguments has 2 values, and "outbox_drop" takes 1'],
            ['rejected_drop', ['12'], '(id) must be an int or null'],
            ['events_edit', [1, 'e', 2.0], '$arguments[2] of "events_edit" (limit) must be an int'],
            ['expiry_scan', ['http://127.0.0.1/', 1], '(dry run) must be a bool or null'],
            ['limits_reset', [42], '(key) must be a string'],
            ['use_config', [1], '(file) must be a string'],
            ['outbox_dorp', [1], '"outbox_dorp" is no operation']
        ];
    }

    /** @dataProvider mistakes */
    public function testAWrongArgumentIsNamedAndNothingIsDone(string $operation, array $given, string $said): void
    {
        $site = $this->site(settings: ['sendmail_path' => 'exit 75']);
        [$answer, $mails] = $site->run(static function () use ($operation, $given) {
            tally_notify('k', 1, 60, 'a@example.org', 'Hello');
            return [attempt(fn() => json_encode(tally_admin($operation, $given))), tally_admin('outbox', [null])];
        });
        $this->assertStringStartsWith('ValueError: tally_admin(): ', $answer);
        $this->assertHas($said, $answer);
        $this->assertCount(1, $mails);
    }

    /**
     * @testWith ["hits"]
     *           ["top"]
     */
    public function testDaysInTheWrongOrderAreAnErrorOfTheCommandAlone(string $command): void
    {
        $site = $this->site();
        $this->assertSame([0, []], $site->run(static fn() => [
            tally_hits('k', '2026-10-01', '2026-09-01'),
            tally_top(5, '2026-10-01', '2026-09-01')
        ]));
        $reversed = $this->assertExit(64, $site->command($command, '--from', '2026-10-01', '--to', '2026-9-1'));
        $this->assertHas('--from is later than --to', $reversed->errors());
        $this->assertExit(0, $site->command($command, '--from', '20260901', '--to', '2026-09-01'));
    }
}
