<?php

namespace Tests\Support;

/** The application in tests/apps/laravel, on MariaDB and php-fpm. */
final class Laravel
{
    public readonly string $folder;
    /** Only once the cache is in Redis. */
    public RedisServer $redis;

    public function __construct(public Site $site)
    {
        Frameworks::equip($site);
        $this->folder = Frameworks::application('laravel');
        $name = $site->database->name;
        $port = MysqlServer::shared()->port;
        $site->environment['DATABASE_URL'] = "mysql://$name:s3cret%40@127.0.0.1:$port/$name";
        $site->database->pdo()->exec(
            'CREATE TABLE cache (`key` VARCHAR(255) PRIMARY KEY, value TEXT, expiration INT);
            CREATE TABLE jobs (id SERIAL, queue TEXT, payload TEXT, attempts INT, reserved_at INT, available_at INT,
                created_at INT)'
        );
    }

    /** Has the application keep its cache in a file, in SQLite, in MariaDB (`database`), in an array or in Redis. */
    public function useCache(string $store): self
    {
        $this->site->environment['CACHE_DRIVER'] = $store;
        if ($store === 'redis') {
            $this->site->extensions = [...$this->site->extensions, ...RedisServer::EXTENSIONS];
            $this->redis = new RedisServer();
            $this->site->environment['REDIS_SOCKET'] = $this->redis->socket;
        }
        if ($store === 'sqlite') {
            $file = "$this->folder/storage/database.sqlite";
            (new \PDO("sqlite:$file"))->exec('CREATE TABLE cache (key TEXT PRIMARY KEY, value TEXT, expiration INT)');
            chown($file, 'www-data');
        }
        return $this;
    }

    /** How many entries Laravel itself has in its cache on Redis or MariaDB. */
    public function cacheEntries(): int
    {
        return isset($this->redis)
            ? count(preg_grep('/^tally:/', $this->redis->keys(), PREG_GREP_INVERT))
            : $this->site->database->number('SELECT COUNT(*) FROM cache');
    }

    /** The same application on another host, which has a store of its own. */
    public function onAnotherHost(): self
    {
        $dir = Machine::folder('host');
        chmod($dir, 01777);
        return $this->on($this->site->with(['dir' => $dir]));
    }

    public function on(Site $site): self
    {
        $other = clone $this;
        $other->site = $site;
        return $other;
    }

    /** Replaces one file of `config`. */
    public function configure(string $name, array $config): self
    {
        Frameworks::rewrite("$this->folder/config/$name.php", '<?php return ' . var_export($config, true) . ';');
        return $this;
    }

    public function artisan(string ...$words): Process
    {
        $process = $this->site->php(["$this->folder/artisan.php", ...$words]);
        $process->wait();
        return $process;
    }

    public function serve(int|WebServer $workers = 4): WebServer
    {
        return WebServer::application($this->site, "$this->folder/public", $workers);
    }

    /** Has Laravel keep its own throttle, or go back to Tally's. */
    public function useOwnThrottle(bool $isOwn = true): void
    {
        $this->setThrottle(!$isOwn);
    }

    public function setThrottle(bool|string $setting): void
    {
        $this->configure('tally', ['throttle' => $setting]);
    }

    /** Runs a `static` closure in a script that has booted the application. */
    public function run(\Closure $closure, string $prelude = '')
    {
        $kernel = \Illuminate\Contracts\Console\Kernel::class;
        $boot = "(require '$this->folder/bootstrap/app.php')->make('$kernel')->bootstrap();";
        $code = "<?php $prelude $boot" . substr(Script::of($closure), strlen('<?php'));
        return $this->site->php([$this->site->write('laravel-' . md5($code) . '.php', $code)])->result();
    }
}
