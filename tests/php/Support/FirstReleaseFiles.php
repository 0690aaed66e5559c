<?php

namespace Tests\Support;

/** The files in tests/fixtures/first-release: what that release left on living a `SiteHistory`. */
final class FirstReleaseFiles
{
    private const FOLDER = Machine::ROOT . '/tests/fixtures/first-release';
    private const DATABASE = 'first_release';

    /** Makes all the files again. */
    public static function make(): void
    {
        $site = new Site();
        SiteHistory::live($site->onTheFirstRelease());
        // The last to close an SQLite database moves its log into the main file.
        $site->database->keyedHits();
        $site->database->close();
        self::save('sqlite/store.gz', StoreFile::of($site)->bytes());
        self::save('sqlite/tally.sqlite.gz', file_get_contents(dirname($site->store()) . '/tally.sqlite'));

        // The cluster's rows get the history's time, and so are in the past wherever the tests run.
        $server = ( new MysqlServer(['--init-connect=SET timestamp = ' . SiteHistory::START]) )->start();
        $site = self::newSiteOn($server);
        SiteHistory::live($site->onTheFirstRelease());
        self::save('mysql/store.gz', StoreFile::of($site)->bytes());
        self::save('mysql/dump.sql.gz', self::dump($server));
    }

    public static function siteOnSqlite(): Site
    {
        $site = new Site();
        $site->write('stores/main/store', self::load('sqlite/store.gz'));
        $site->write('stores/main/tally.sqlite', self::load('sqlite/tally.sqlite.gz'));
        return $site;
    }

    /** A server can have only one of these, since the store knows its database by name. */
    public static function siteOnMysql(MysqlServer $server): Site
    {
        $site = self::newSiteOn($server);
        $site->write('stores/main/store', self::load('mysql/store.gz'));
        $site->database->pdo()->exec(self::load('mysql/dump.sql.gz'));
        $site->database->close();
        return $site;
    }

    /** A store remembers where its database is. A socket named from the site's folder is the same on any machine. */
    private static function newSiteOn(MysqlServer $server): Site
    {
        $database = $server->create(self::DATABASE);
        $url = str_replace("127.0.0.1:$server->port", 'localhost', $database->url);
        $site = new Site(['database' => "$url?socket=mysql.sock&timeout=15"], $database);
        symlink("$server->folder/socket", "$site->folder/mysql.sock");
        $site->wrapper = ['env', "--chdir=$site->folder"];
        return $site;
    }

    private static function dump(MysqlServer $server): string
    {
        $connection = ['--no-defaults', "--socket=$server->folder/socket", '--user=root'];
        return Process::run(['mariadb-dump', ...$connection, '--compact', '--hex-blob', self::DATABASE]);
    }

    private static function save(string $name, string $bytes): void
    {
        foreach ([gethostname(), sys_get_temp_dir() . '/', '127.0.0.1'] as $local) {
            if (str_contains($bytes, $local)) {
                throw new \RuntimeException("$name would hold $local, which belongs to this machine");
            }
        }
        $path = self::FOLDER . "/$name";
        if (!is_dir(dirname($path))) {
            mkdir(dirname($path));
        }
        file_put_contents($path, gzencode($bytes, 9));
    }

    private static function load(string $name): string
    {
        return gzdecode(file_get_contents(self::FOLDER . "/$name"));
    }
}
