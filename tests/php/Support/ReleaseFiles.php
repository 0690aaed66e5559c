<?php

namespace Tests\Support;

/** A folder in tests/fixtures/releases: the store and the database that a release left after living a history. */
final class ReleaseFiles
{
    /** Each release's histories, by the names of their folders. */
    private const HISTORIES = [
        '0.1.0' => ['site' => SiteHistory::class],
        '0.2.0' => ['site' => SiteHistory::class, 'views' => ViewsHistory::class]
    ];
    private const DATABASE = 'released';

    /** @param class-string<SiteHistory|ViewsHistory> $history */
    private function __construct(
        public readonly string $version,
        public readonly string $history,
        public readonly string $database,
        private readonly string $folder
    ) {
    }

    /** @return \Generator<string, array{self}> As a data provider gives them. */
    public static function all(): \Generator
    {
        foreach (self::HISTORIES as $version => $histories) {
            foreach ($histories as $name => $history) {
                foreach (['sqlite', 'mysql'] as $database) {
                    $folder = "$version/$name-$database";
                    yield $folder => [new self($version, $history, $database, $folder)];
                }
            }
        }
    }

    /** Makes the files again. */
    public function make(): void
    {
        // The cluster's rows get the history's time, and so are in the past wherever the tests run.
        $server = new MysqlServer(['--init-connect=SET timestamp = ' . SiteHistory::START]);
        $site = $this->database === 'mysql' ? self::newSiteOn($server->start()) : new Site();
        $this->history::live($site->onRelease($this->version));
        $this->save('store', StoreFile::of($site)->bytes());
        if ($this->database === 'mysql') {
            $this->save('dump.sql', self::dump($server));
            return;
        }
        // The last to close an SQLite database moves its log into the main file.
        $site->database->keyedHits();
        $site->database->close();
        $this->save('tally.sqlite', file_get_contents(dirname($site->store()) . '/tally.sqlite'));
    }

    /** A new site that has copies of the files. On MySQL it replaces the last, since a store names its database. */
    public function site(): Site
    {
        if ($this->database === 'mysql') {
            $site = self::newSiteOn(MysqlServer::shared());
            $site->database->pdo()->exec($this->load('dump.sql'));
            $site->database->close();
        } else {
            $site = new Site();
            $site->write('stores/main/tally.sqlite', $this->load('tally.sqlite'));
        }
        $site->write('stores/main/store', $this->load('store'));
        return $site;
    }

    /** A store remembers where its database is. A socket named from the site's folder is the same on any machine. */
    private static function newSiteOn(MysqlServer $server): Site
    {
        $name = self::DATABASE;
        $server->open('mysql')->pdo()->exec("DROP DATABASE IF EXISTS $name; DROP USER IF EXISTS $name");
        $database = $server->create($name);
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

    private function save(string $name, string $bytes): void
    {
        foreach ([gethostname(), sys_get_temp_dir() . '/', '127.0.0.1'] as $local) {
            if (str_contains($bytes, $local)) {
                throw new \RuntimeException("$name would hold $local, which belongs to this machine");
            }
        }
        $path = $this->path($name);
        if (!is_dir(dirname($path))) {
            mkdir(dirname($path), recursive: true);
        }
        file_put_contents($path, gzencode($bytes, 9));
    }

    private function load(string $name): string
    {
        return gzdecode(file_get_contents($this->path($name)));
    }

    private function path(string $name): string
    {
        return Machine::ROOT . "/tests/fixtures/releases/$this->folder/$name.gz";
    }
}
