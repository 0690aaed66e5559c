<?php

namespace Tests\Support;

/** A site served by nginx and php-fpm, or by Apache with mod_php, as www-data. */
final class WebServer
{
    public readonly int $port;
    public Process $php;
    private array $cookies = [];
    private \Closure $startPhp;
    private string $socket;
    private string $logFile;

    private function __construct(
        private Site $site,
        public readonly string $root
    ) {
        $this->port = Machine::port();
    }

    /** A copy of the examples and the checker image, with some more pages. */
    private static function root(Site $site, array $pages): string
    {
        $root = Machine::folder('www');
        foreach ([...glob(Machine::ROOT . '/php/examples/*'), Machine::ROOT . '/php/web/expirychecker.php'] as $file) {
            copy($file, "$root/" . basename($file));
        }
        array_walk($pages, fn($text, $name) => file_put_contents("$root/$name", $text));
        is_dir("$site->folder/sessions") || mkdir("$site->folder/sessions");
        chmod("$site->folder/sessions", 01733);
        $site->settings += ['session.save_path' => "$site->folder/sessions", 'session.gc_probability' => 0];
        return $root;
    }

    /** @param array $pools The lines of each pool, by the first part of the paths that it serves. */
    public static function fpm(Site $site, array $pages = [], array $pools = ['' => ''], array $wrapper = []): self
    {
        $server = new self($site, self::root($site, $pages));
        [$folder, $config, $locations] = [Machine::folder('fpm'), "[global]\nerror_log=$site->folder/fpm.log\n", ''];
        foreach ($pools as $name => $lines) {
            $config .=
                "[pool$name]\nuser=www-data\ngroup=www-data\nlisten=$folder/socket$name\n"
                . "listen.mode=0666\nlisten.backlog=4096\n"
                . "pm=static\npm.max_children=4\nclear_env=no\n$lines\n";
            $locations =
                "location ~ ^/$name/?(.*\\.php)$ { include /etc/nginx/fastcgi_params;
                    fastcgi_param HTTP_HOST \$http_host;"
                . " fastcgi_param SCRIPT_FILENAME $server->root/\$1; fastcgi_pass unix:$folder/socket$name;
                    }\n$locations";
        }
        file_put_contents("$folder/fpm.conf", $config);
        $server->startPhp = fn() => new Process(
            [
                ...$wrapper,
                '/usr/sbin/php-fpm' . PHP_MAJOR_VERSION . '.' . PHP_MINOR_VERSION,
                '-F',
                '-y',
                "$folder/fpm.conf",
                '-c',
                $site->ini()
            ],
            $site->environment + ['PHP_INI_SCAN_DIR' => '/nonexistent']
        );
        $server->restart("$folder/socket" . array_key_last($pools));
        $rules = realpath(Machine::ROOT . '/php/web/nginx.conf');
        $temporary = implode(array_map(fn($kind) => "{$kind}_temp_path $folder;", [
            'client_body',
            'fastcgi',
            'proxy',
            'uwsgi',
            'scgi'
        ]));
        file_put_contents(
            "$folder/nginx.conf",
            "daemon off; pid $folder/pid; error_log $folder/log; events {}
            http { access_log off; $temporary server { listen 127.0.0.1:$server->port; root $server->root;
                include $rules; $locations } }"
        );
        $server->logFile = "$folder/log";
        Machine::waitForPort($server->port, new Process(['nginx', '-e', "$folder/log", '-c', "$folder/nginx.conf"]));
        return $server;
    }

    public function restart(?string $socket = null): void
    {
        $this->socket ??= $socket;
        isset($this->php) && $this->php->stop();
        $this->php = ( $this->startPhp )();
        Machine::waitFor('php-fpm', fn() => @stream_socket_client("unix://$this->socket"));
    }

    public static function apache(Site $site, array $pages = [], string $lines = ''): self
    {
        $server = new self($site, self::root($site, $pages));
        [$folder, $modules] = [Machine::folder('apache'), '/usr/lib/apache2/modules'];
        $version = PHP_MAJOR_VERSION . '.' . PHP_MINOR_VERSION;
        $rules = realpath(Machine::ROOT . '/php/web/apache.conf');
        file_put_contents("$folder/apache.conf", <<<CONFIG
            ServerName localhost
            Listen 127.0.0.1:$server->port
            PidFile $folder/pid
            ErrorLog $site->folder/apache.log
            User www-data
            Group www-data
            LoadModule mpm_prefork_module $modules/mod_mpm_prefork.so
            LoadModule authz_core_module $modules/mod_authz_core.so
            LoadModule rewrite_module $modules/mod_rewrite.so
            LoadModule php_module $modules/libphp$version.so
            PHPIniDir {$site->ini()}
            DocumentRoot $server->root
            <FilesMatch \.php$>
            SetHandler application/x-httpd-php
            </FilesMatch>
            Include $rules
            $lines
            CONFIG);
        $server->logFile = "$site->folder/apache.log";
        // Apache signals its whole process group when it stops.
        $server->php = new Process(['setsid', 'apache2', '-DFOREGROUND', '-f', "$folder/apache.conf"], [
            'PHP_INI_SCAN_DIR' => '/nonexistent'
        ]);
        Machine::waitForPort($server->port, $server->php);
        return $server;
    }

    /** Sends a request, and returns the function that waits for its status, headers and body. */
    public function send(string $path, array $headers = []): \Closure
    {
        $socket = fsockopen('127.0.0.1', $this->port);
        $headers[] = "Host: 127.0.0.1:$this->port";
        $headers[] = 'Cookie: ' . implode('; ', $this->cookies);
        fwrite($socket, "GET $path HTTP/1.0\r\n" . implode("\r\n", $headers) . "\r\n\r\n");
        return function () use ($socket) {
            [$head, $body] = explode("\r\n\r\n", stream_get_contents($socket), 2) + ['', ''];
            preg_match_all('/^([\w-]+): (.*?)\r?$/m', $head, $found);
            $headers = array_change_key_case(array_combine($found[1], $found[2]));
            if (preg_match('/^(\w+)=[^;]*/', $headers['set-cookie'] ?? '', $cookie)) {
                $this->cookies[$cookie[1]] = $cookie[0];
            }
            return ['status' => (int) substr($head, 9, 3), 'body' => $body] + $headers;
        };
    }

    public function get(string $path, array $headers = []): array
    {
        return $this->send($path, $headers)();
    }

    /** Sends a form as a browser does, with the cookies that the site has set. It follows no redirect. */
    public function post(string $path, array $fields): array
    {
        $context = stream_context_create(['http' => [
            'method' => 'POST',
            'header' => ['Content-Type: application/x-www-form-urlencoded', 'Cookie: ' . implode('; ', $this->cookies)],
            'content' => http_build_query($fields),
            'follow_location' => false,
            'ignore_errors' => true
        ]]);
        $stream = fopen("http://127.0.0.1:$this->port$path", 'r', context: $context);
        $lines = stream_get_meta_data($stream)['wrapper_data'];
        $response = ['status' => (int) substr(array_shift($lines), 9, 3), 'body' => stream_get_contents($stream)];
        foreach ($lines as $line) {
            [$name, $value] = explode(': ', $line, 2);
            $response[strtolower($name)] = $value;
        }
        if (preg_match('/^(\w+)=([^;]*)/', $response['set-cookie'] ?? '', $cookie)) {
            $this->setCookie($cookie[1], $cookie[2]);
        }
        return $response;
    }

    public function setCookie(string $name, string $value): void
    {
        $this->cookies[$name] = "$name=$value";
    }

    public function body(string $path): string
    {
        $response = $this->get($path);
        return $response['status'] === 200
            ? $response['body']
            : throw new \RuntimeException("$path: {$response['status']} {$this->site->log()}");
    }

    /** The web server's own error log. */
    public function log(): string
    {
        return file_get_contents($this->logFile);
    }

    public function workers(): array
    {
        return array_map(
            intval(...),
            explode(' ', trim(file_get_contents("/proc/{$this->php->pid}/task/{$this->php->pid}/children")))
        );
    }
}
