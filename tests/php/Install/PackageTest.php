<?php

namespace Tests\Install;

use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\TestCase;

/** The Debian package over its life: upgraded, removed, and beside the package for another PHP. */
final class PackageTest extends TestCase
{
    private const ALL_ON = 'command this, cli on, fpm on, timer enabled';

    /** The folder of this.deb, and of those that make-others.sh lists. */
    private static function packages(): string
    {
        static $folder;
        if ($folder === null) {
            $deb = trim(Process::run([Machine::ROOT . '/scripts/package'], seconds: 900));
            $folder = Machine::folder('packages');
            copy($deb, "$folder/this.deb");
            Process::run(['tests/install/make-others.sh', $deb, $folder], cwd: Machine::ROOT);
        }
        return $folder;
    }

    /** Each has steps for steps.sh, and the lines that they print. */
    public static function lives(): array
    {
        return [
            'an upgrade after phpdismod' => [
                'add this; phpdismod tally; add this; report; run_service; phpenmod tally; report',
                ['command this, cli off, fpm off, timer enabled', self::ALL_ON]
            ],
            'an upgrade after a link was removed and the timer disabled' => [
                'add this; rm /etc/php/$php/fpm/conf.d/*tally.ini; timer disable; add this; report',
                ['command this, cli on, fpm off, timer disabled']
            ],
            'a removal remembers, and a purge forgets' => [
                'add this; phpdismod -s fpm tally; timer disable; remove $php; report
                add this; report; purge $php; add this; report',
                [
                    'command none, cli off, fpm off, timer none',
                    'command this, cli on, fpm off, timer disabled',
                    self::ALL_ON
                ]
            ],
            'PHP\'s own packages know of the module, for a server that is installed later' => [
                'add this; phpquery -M -v $php | grep tally',
                ['tally']
            ],
            'an upgrade from the first release' => [
                'add first; php -r "tally_hit(by: 7);"; echo mine > /usr/share/tally/web/own.php
                add this; report; run_service; tally hits; cat /usr/share/tally.dpkg-old/web/own.php',
                [self::ALL_ON, '7', 'mine']
            ],
            'an upgrade from the first release, switched off' => [
                'add first; phpdismod tally; timer disable; timer mask; add this; report; timer unmask; report',
                ['command this, cli off, fpm off, timer masked', 'command this, cli off, fpm off, timer disabled']
            ],
            'an installation after the first release was removed' => [
                'add first; remove $php; add this; report; remove $php; add this; report',
                [self::ALL_ON, self::ALL_ON]
            ],
            'two versions, of which the newer goes first' => [
                'add this other-php other; report; purge 8.99; report; run_service; purge $php; report
                find /etc /usr/bin /usr/share/ /usr/lib/systemd /var/lib/php -name "*tally*"',
                [
                    'command 8.99, cli on, fpm on, timer enabled',
                    self::ALL_ON,
                    'command none, cli off, fpm off, timer none'
                ]
            ],
            'two versions, each with a site that the timer flushes' => [
                'add other-php other this; echo tally.site=new >> /etc/php/8.99/mods-available/tally.ini
                php -r "tally_hit();"; php8.99 -r "tally_hit();"; run_service; ls /var/lib/tally/*/tally.sqlite
                purge $php; report',
                [
                    '/var/lib/tally/default/tally.sqlite',
                    '/var/lib/tally/new/tally.sqlite',
                    'command 8.99, cli off, fpm off, timer enabled'
                ]
            ],
            'a second version waits until the first release is upgraded' => [
                'add first other-php; add other || echo refused; report; add this other; report',
                ['refused', self::ALL_ON, 'command 8.99, cli on, fpm on, timer enabled']
            ]
        ];
    }

    /** @dataProvider lives */
    public function testWhatTheOwnerChoseAndWhatIsSharedOutliveEachStep(string $steps, array $lines): void
    {
        $script = Machine::ROOT . '/tests/install/steps.sh';
        $printed = Process::run(['unshare', '--mount', $script, Machine::folder('machine'), self::packages(), $steps]);
        $this->assertSame($lines, explode("\n", trim($printed)));
    }

    public function testEveryManifestNamesTheLicence(): void
    {
        $this->assertMatchesRegularExpression('/^license = "MIT"$/m', file_get_contents(Machine::ROOT . '/Cargo.toml'));
        foreach (['composer.json', 'php/composer.json'] as $file) {
            $this->assertSame('MIT', json_decode(file_get_contents(Machine::ROOT . "/$file"))->license);
        }
        $licence = file_get_contents(Machine::ROOT . '/LICENSE');
        $this->assertMatchesRegularExpression('/^MIT License\s+Copyright .* the Tally authors\n/', $licence);
    }

    public function testThePackageCarriesItsLicenceAndTheNoticesOfWhatIsLinked(): void
    {
        $root = Machine::folder('contents');
        Process::run(['dpkg-deb', '--extract', self::packages() . '/this.deb', $root]);
        $copyright = file_get_contents(glob("$root/usr/share/doc/*/copyright")[0]);
        $this->assertStringStartsWith(file_get_contents(Machine::ROOT . '/LICENSE'), $copyright);

        // The extension names the source files of the crates in it, for its panic messages.
        $extension = file_get_contents(glob("$root/usr/lib/php/*/tally.so")[0]);
        preg_match_all('~(/[\w./-]+?/registry/src/[^/]+/([\w-]+?)-(\d+\.\d+\.\d+[^/]*))/src/~', $extension, $found);
        $this->assertGreaterThan(20, count(array_unique($found[1])));
        foreach (array_unique($found[1]) as $n => $folder) {
            $this->assertTrue(str_contains($copyright, "Crate: {$found[2][$n]} {$found[3][$n]}\n"), $folder);
            foreach (array_filter(glob("$folder/LICENSE*"), is_file(...)) as $file) {
                $this->assertTrue(str_contains($copyright, rtrim(file_get_contents($file))), $file);
            }
        }
        $this->assertDoesNotMatchRegularExpression('/^Crate: (cc|bindgen|serde_derive) /m', $copyright);
        $this->assertFalse(str_contains($copyright, '/registry/src/'), 'no path of the machine that built it');
    }
}
