<?php

namespace Tests\Support;

/** The frameworks that scripts/unpack-frameworks has put on this machine. TALLY_FRAMEWORKS names Debian's release. */
final class Frameworks
{
    /** As the manual has it. */
    public const INSTALLATION = [
        'composer config repositories.tally path /usr/share/tally',
        'composer require tally/library',
    ];
    private const EXTENSIONS = ['mysqlnd', 'mysqli', 'pdo_mysql', 'mbstring', 'ctype', 'iconv', 'intl', 'xml', 'dom'];

    private static function release(): string
    {
        return getenv('TALLY_FRAMEWORKS') ?: 'bookworm';
    }

    public static function folder(?string $release = null): string
    {
        $release ??= self::release();
        $folder = "/opt/tally-tests/$release";
        if (!is_file("$folder/unpacked-by")) {
            throw new \RuntimeException("$folder is not unpacked; run need_frameworks $release of scripts/lib.sh");
        }
        return $folder;
    }

    /** Gives a site what they need. Only the newest meet no deprecations in the PHP that they run on. */
    public static function equip(Site $site): Site
    {
        $site->extensions = [...$site->extensions, ...self::EXTENSIONS];
        $site->settings = [
            'include_path' => self::folder() . '/usr/share/php',
            'error_reporting' => self::release() === 'forky' ? E_ALL : E_ALL & ~E_DEPRECATED,
            'display_errors' => 0,
            'zend_extension' => 'opcache',
            'opcache.revalidate_freq' => 0,
            'opcache.file_update_protection' => 0,
        ] + $site->settings;
        return $site;
    }

    /** Writes a file that may have been served. OPcache sees a change only if the file's time is another second. */
    public static function rewrite(string $file, string $code): void
    {
        clearstatcache();
        $lastWritten = is_file($file) ? filemtime($file) : 0;
        file_put_contents($file, $code);
        touch($file, max(time(), $lastWritten + 1));
    }

    /** Debian has PSR-15's interfaces only in an extension, whose PSR-7 is the oldest release's. */
    public static function equipForPsr15(Site $site): Site
    {
        $folder = self::folder('bookworm');
        self::equip($site);
        $site->extensions[] = getenv('TALLY_PHP') ? 'psr' : glob("$folder/usr/lib/php/*/psr.so")[0];
        $site->settings['include_path'] = "$folder/usr/share/php";
        return $site;
    }

    /** A copy of the library that the web server's user can read. */
    public static function library(): string
    {
        static $copy = null;
        if ($copy === null) {
            $copy = Machine::folder('library');
            $parts = glob(Machine::ROOT . '/php/{src,fake,fake.php,bin,composer.json}', GLOB_BRACE);
            Process::run(['cp', '-r', ...$parts, $copy]);
        }
        return $copy;
    }

    /** A copy of one of tests/apps, into which Composer has installed the library. */
    public static function application(string $name): string
    {
        $folder = Machine::folder($name);
        Process::run(['cp', '-rT', Machine::ROOT . "/tests/apps/$name", $folder]);
        file_put_contents("$folder/composer.json", '{"repositories": {"packagist.org": false}}');
        $environment = ['COMPOSER_HOME' => "$folder/.composer", 'COMPOSER_DISABLE_NETWORK' => '1'];
        foreach (self::INSTALLATION as $line) {
            $words = explode(' ', str_replace('/usr/share/tally', self::library(), $line));
            Process::run([...$words, '--no-interaction', '--no-plugins'], $environment, cwd: $folder);
        }
        Process::run(['chown', '-R', 'www-data:', $folder]);
        return $folder;
    }
}
