<?php

namespace Tests\Api;

use Tests\Support\Site;
use Tests\Support\TestCase;

/** @group quick */
final class ConfigVariablesTest extends TestCase
{
    private const ENVIRONMENT = ['P' => 'a;b"c ${Q} #d'];

    private function configured(Site $site, string $lines, array $environment = []): Site
    {
        $configured = $site->with(['config' => $site->write('shop.ini', "$lines\n")]);
        $configured->environment = $environment;
        return $configured;
    }

    private function valueRead(string $written): string
    {
        $site = $this->configured($this->site(), "expiry_exclude = $written", self::ENVIRONMENT);
        $this->assertSame([], $site->status()['problems']);
        return self::shown($site, 'tally.expiry_exclude');
    }

    private static function shown(Site $site, string $setting): string
    {
        $info = $site->php(['--ri', 'tally']);
        $info->wait();
        preg_match('/^' . preg_quote($setting) . ' => (.*?)\ntally\./ms', $info->output(), $line);
        // PHP shows an empty value as a space.
        return $line[1] === ' ' ? '' : $line[1];
    }

    public static function values(): array
    {
        return array_map(fn($written) => [$written], [
            '"x${P}y"',
            'x${P}y',
            '${P};comment',
            "'x\${P}y'",
            "'x\\\${P}y'",
            '"x\${P}y"',
            '"x$P{}$"',
            '"$${P}${P}"',
            '"${ P }"',
            '"it\'s ${P} isn\'t"',
            '"a"\'${P}\'${P}',
            'x ; ${UNSET}',
            '"city;country"',
            "'city;country'",
            '/a;b',
            '"/a" ; "b"',
            '"a\\"b\\\\c"',
            '/a #b',
            '/a "/b;c" /d',
            "\"/a,\n  /b\"",
            'none',
            'On',
            '2|1'
        ]);
    }

    /** @dataProvider values */
    public function testAValueIsWhatPhpWouldMakeOfIt(string $written): void
    {
        $oracle = $this->site();
        $oracle->environment = self::ENVIRONMENT;
        $expected = $oracle->run(static fn() => parse_ini_string("value = $written\n")['value']);
        $this->assertSame($expected, $this->valueRead($written));
    }

    /**
     * @testWith ["${UNSET:-/old}", "/old"]
     *           ["/a${UNSET:-}/b", "/a/b"]
     *           ["${UNSET:-${ALSO_UNSET:-/a}/b}/c", "/a/b/c"]
     *           ["${P:-${UNSET}}", "a;b\"c ${Q} #d"]
     *           ["${UNSET:-/a?b=c;d}", "/a?b=c;d"]
     */
    public function testDefaults(string $written, string $expected): void
    {
        $this->assertSame($expected, $this->valueRead("\"$written\""));
    }

    public function testFieldsInQuotesAreAllRead(): void
    {
        $site = $this->configured($this->site(), 'tally.members_fields = "city;country"');
        $this->assertSame('city;country', self::shown($site, 'tally.members_fields'));
    }

    public function testTheApplicationNeitherHearsOfTheParserNorChangesWhatItReads(): void
    {
        $application = static function () {
            define('SHOP', 'other');
            @trigger_error('earlier');
            set_error_handler(static fn() => exit(9));
            $site = tally_status()['site'];
            return [$site, error_get_last()['message'], error_reporting(), SHOP];
        };
        foreach (['site = SHOP' => 'SHOP', 'site = a=b' => 'main'] as $line => $name) {
            $site = $this->configured($this->site(), $line);
            $this->assertSame([$name, 'earlier', E_ALL, 'other'], $site->run($application));
            $this->assertStringNotContainsString('Warning', $site->log());
        }
    }

    public function testAMissingVariableChangesTheStoreOnlyIfItIsPartOfThePlace(): void
    {
        $storeOf = fn(string $url) => $this
            ->configured($this->site(settings: ['site' => '']), "database = \"$url\"")
            ->run(static fn() => tally_status()['site']);
        $this->assertSame($storeOf('mysql://127.0.0.1/shop'), $storeOf('mysql://ann:${UNSET}@127.0.0.1/shop'));
        $this->assertStringStartsWith('unset-', $storeOf('mysql://ann:pw@127.0.0.1/${UNSET}'));
    }

    public function testHitsRecordedWithoutThePasswordAreFlushedByWhoeverHasIt(): void
    {
        $site = $this->site('mysql', ['site' => '', 'database' => '']);
        $line = 'database = "' . str_replace('s3cret%40', '${DB_PASSWORD}', $site->database->url) . '"';
        $without = $this->configured($site, $line);
        $with = $this->configured($site, $line, ['DB_PASSWORD' => 's3cret@']);

        $refusal = $without->run(static fn() => tally_hit() ? attempt('tally_flush') : '');
        $this->assertHas('tally.database needs the environment variable DB_PASSWORD', $refusal);
        $this->assertHas('env[DB_PASSWORD]', $without->log());

        $this->assertExit(0, $with->command('flush'));
        $this->assertSame(1, $site->database->siteHits());
        $shown = $with->php(['--ri', 'tally']);
        $this->assertStringNotContainsString('s3cret', $this->assertExit(0, $shown)->output());
    }

    /**
     * @testWith ["database = ${UNSET}"]
     *           ["database_password_file = ${UNSET}"]
     */
    public function testAnUnsetDatabaseIsNotTakenForTheEmbeddedOne(string $line): void
    {
        $site = $this->configured($this->site(), $line);
        $this->assertHas('variable UNSET', $site->run(static fn() => tally_hit() ? attempt('tally_flush') : ''));
        $this->assertFileDoesNotExist(dirname($site->store()) . '/tally.sqlite');
    }

    public function testMailAndMembersWaitForTheirVariables(): void
    {
        $site = $this->configured($this->site(), "smtp = \${UNSET}\nmembers_table = \${UNSET}");
        $status = $site->run(static function () {
            tally_notify('k', 1, 60, 'a@example.org', 'Hello');
            tally_member_hit(1);
            attempt('tally_flush');
            return tally_status();
        });
        $this->assertSame([[], 1, 1], [$site->sentMail(), $status['outbox']['waiting'], $status['backlog']['records']]);
    }

    /**
     * @testWith ["keep_days = ${UNSET}", "tally.keep_days needs the environment variable UNSET"]
     *           ["smtp = \"smtp://a:${s3cret!}@127.0.0.1\"", "tally.smtp has a ${…} that is neither"]
     */
    public function testAVariableThatCannotBeReadIsOneProblem(string $line, string $said): void
    {
        $problems = $this->configured($this->site(), $line)->status()['problems'];
        $this->assertCount(1, $problems);
        $this->assertHas($said, $problems[0]);
        $this->assertStringNotContainsString('s3cret', $problems[0]);
    }
}
