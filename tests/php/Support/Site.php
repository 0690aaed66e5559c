<?php

namespace Tests\Support;

/** One site on one host: its settings, its store and its log. */
final class Site
{
    public readonly string $folder;
    public array $settings;
    public array $environment = [];
    public array $extensions = [];
    /** A command that each of the site's PHPs runs inside. */
    public array $wrapper = [];
    public bool $hasCrashPoints = false;
    public bool $hasTally = true;

    /** A setting's name without a dot is Tally's, unless PHP has one of that name. */
    public function __construct(
        array $settings = [],
        public ?Database $database = null
    ) {
        $this->folder = Machine::folder('site');
        mkdir("$this->folder/stores");
        if (Machine::isRoot()) {
            // Root shares the site with the web server. Any other user has it alone.
            chmod($this->folder, 0777);
            chgrp("$this->folder/stores", 'www-data');
        }
        chmod("$this->folder/stores", 02770);
        touch("$this->folder/log");
        chmod("$this->folder/log", 0666);
        $this->settings = $settings
        + [
            'dir' => "$this->folder/stores",
            'site' => 'main',
            'database' => $database?->url ?? '',
            'testing' => 1,
            'auto_flush' => 0,
            'busy_load' => 1000,
            'date.timezone' => 'UTC',
            'error_log' => "$this->folder/log",
            'error_reporting' => E_ALL,
            'log_errors' => 1,
            'display_errors' => 'stderr',
            'memory_limit' => -1,
            'sendmail_path' => "cat > $this->folder/mail-$$"
        ];
        $this->database ??= Database::sqlite("$this->folder/stores/main/tally.sqlite");
    }

    /** The same folder and log, with other settings. */
    public function with(array $settings): self
    {
        $other = clone $this;
        $other->settings = $settings + $this->settings;
        return $other;
    }

    /** @param string $plan A crash point, and perhaps `:N` and `:stop` or `:panic`. */
    public function crashingAt(string $plan): self
    {
        $other = clone $this;
        [$other->hasCrashPoints, $other->environment['TALLY_CRASH']] = [true, $plan];
        return $other;
    }

    public function ini(): string
    {
        $lines = array_map(fn($name) => "extension=$name", [
            ...$this->extensions,
            ...( $this->hasTally ? [Machine::extension($this->hasCrashPoints)] : [] )
        ]);
        if (!getenv('TALLY_PHP')) {
            array_unshift($lines, 'extension=tokenizer', 'extension=posix', 'extension=pdo', 'extension=pdo_sqlite');
        }
        foreach ($this->settings as $name => $value) {
            $lines[] =
                (
                    str_contains($name, '.') || ini_get($name) !== false || $name === 'zend_extension'
                        ? $name
                        : "tally.$name"
                ) . "='$value'";
        }
        return $this->write('php-' . md5(serialize($lines)) . '.ini', implode("\n", $lines) . "\n");
    }

    public function write(string $name, string $text): string
    {
        $file = "$this->folder/$name";
        is_dir(dirname($file)) || mkdir(dirname($file), recursive: true);
        is_file($file) && file_get_contents($file) === $text || file_put_contents($file, $text);
        return $file;
    }

    public function php(array $arguments, array $wrapper = []): Process
    {
        $command = [Machine::php(), '-c', $this->ini(), ...array_map(strval(...), $arguments)];
        return new Process(
            [...$this->wrapper, ...$wrapper, ...$command],
            $this->environment + ['PHP_INI_SCAN_DIR' => '/nonexistent', 'TALLY_CONFIG_DIR' => "$this->folder/etc"]
        );
    }

    public function start(\Closure $closure, array $wrapper = []): Process
    {
        $script = Script::of($closure);
        return $this->php([$this->write('script-' . md5($script) . '.php', $script)], $wrapper);
    }

    public function run(\Closure $closure, array $wrapper = [])
    {
        return $this->start($closure, $wrapper)->result();
    }

    /** Runs a closure in many processes, for each site given, all released at one moment. */
    public static function race(array $sites, int $each, \Closure $closure): array
    {
        $gate = fopen($path = $sites[0]->write('gate', ''), 'ce');
        flock($gate, LOCK_EX);
        $wait = "<?php echo 'ready'; flock(fopen('$path', 'r'), LOCK_SH);";
        $processes = [];
        foreach ($sites as $site) {
            $script = $site->write('race.php', $wait . substr(Script::of($closure), strlen('<?php')));
            array_push($processes, ...array_map(fn() => $site->php([$script]), range(1, $each)));
        }
        array_map(fn($process) => Machine::waitFor('a racer', fn() => $process->output() !== ''), $processes);
        flock($gate, LOCK_UN);
        return array_map(fn($process) => $process->result(), $processes);
    }

    public function startCommand(string|int ...$words): Process
    {
        return $this->php([Machine::ROOT . '/php/bin/tally', ...$words]);
    }

    /** Runs the `tally` command to its end. */
    public function command(string|int ...$words): Process
    {
        $process = $this->startCommand(...$words);
        $process->wait();
        return $process;
    }

    public function flush(): array
    {
        return $this->run(static fn() => tally_flush());
    }

    public function status(): array
    {
        return $this->run(static fn() => tally_status());
    }

    public function store(): string
    {
        return "{$this->settings['dir']}/{$this->settings['site']}/store";
    }

    public function log(): string
    {
        return file_get_contents("$this->folder/log");
    }

    /** What went to sendmail_path. */
    public function sentMail(): array
    {
        return array_map(file_get_contents(...), glob("$this->folder/mail-*"));
    }
}
