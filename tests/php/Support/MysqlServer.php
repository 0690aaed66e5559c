<?php

namespace Tests\Support;

/** A private MariaDB or, if TALLY_MYSQLD names one, MySQL. */
final class MysqlServer
{
    public readonly string $folder;
    public readonly int $port;
    public Process $process;
    public array $environment = [];

    public function __construct(
        public array $options = [],
        private bool $isShared = false
    ) {
        [$this->folder, $this->port] = [Machine::folder('mysql'), Machine::port()];
        Process::run(['cp', '-a', self::template(), "$this->folder/data"]);
    }

    public static function shared(): self
    {
        static $server;
        [$certificate, $key] = Machine::certificate();
        return $server ??= ( new self([
            "--ssl-cert=$certificate",
            "--ssl-key=$key",
            '--max-connections=1000'
        ], true) )->start();
    }

    private static function template(): string
    {
        static $data;
        if ($data === null) {
            $common = [
                '--no-defaults',
                '--user=' . posix_getpwuid(posix_geteuid())['name'],
                '--datadir=' . ( $data = Machine::folder('template') . '/data' )
            ];
            Process::run(
                getenv('TALLY_MYSQLD')
                    ? [getenv('TALLY_MYSQLD'), ...$common, '--initialize-insecure']
                    : [
                        'mariadb-install-db',
                        ...$common,
                        '--auth-root-authentication-method=normal',
                        '--skip-test-db',
                        '--innodb-log-file-size=32M'
                    ]
            );
        }
        return $data;
    }

    private static function optionsOfItsKind(): array
    {
        $mysqld = getenv('TALLY_MYSQLD');
        if (!$mysqld) {
            return ['--innodb-log-file-size=32M'];
        }
        // Unless it is told where the texts of its errors are, MySQL 5.7 may give only their numbers.
        return ['--loose-mysqlx=off', '--lc-messages-dir=' . dirname($mysqld, 2) . '/share/mysql'];
    }

    public function start(string ...$more): self
    {
        // Not as root, since Galera's state transfer would then be done as nobody.
        Machine::isRoot() && Process::run(['chown', '-R', 'mysql:', $this->folder]);
        $this->process = new Process([
            getenv('TALLY_MYSQLD') ?: 'mariadbd',
            '--no-defaults',
            '--user=mysql',
            "--datadir=$this->folder/data",
            "--socket=$this->folder/socket",
            "--port=$this->port",
            '--bind-address=127.0.0.1',
            '--default-time-zone=+00:00',
            ...self::optionsOfItsKind(),
            ...$this->options,
            ...$more
        ], $this->environment, isShared: $this->isShared);
        Machine::waitForPort($this->port, $this->process);
        Machine::waitFor(
            'the database',
            function () {
                try {
                    return $this->open('mysql')->rows('SELECT 1 FROM user');
                } catch (\PDOException) {
                    return false;
                }
            },
            120
        );
        return $this;
    }

    public function kill(): void
    {
        $this->process->signal(SIGKILL)->wait();
    }

    public function open(string $name): Database
    {
        $dsn = "mysql:unix_socket=$this->folder/socket;dbname=$name;charset=utf8mb4";
        return new Database($dsn, "mysql://$name:s3cret%40@127.0.0.1:$this->port/$name", $name);
    }

    /** A new database, with an account of the same name. */
    public function create(?string $name = null): Database
    {
        static $count = 0;
        $name ??= 'site' . ++$count;
        $this
            ->open('mysql')
            ->pdo()
            ->exec(
                "CREATE DATABASE $name CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci;"
                . "CREATE USER $name@'%' IDENTIFIED BY 's3cret@'; GRANT ALL ON $name.* TO $name@'%'"
            );
        return $this->open($name);
    }

    /** One of the server's own counters, such as Com_update. */
    public function count(string $name): int
    {
        return (int) $this->open('mysql')->rows("SHOW GLOBAL STATUS LIKE '$name'")[0][1];
    }
}
