<?php

namespace Tests\Support;

/**
 * nginx as a balancer before containers. Each is a php-fpm master with a /var/lib of its own, and no setting of
 * Tally's but the database and, if the site sets it, the cluster. The folder above the document root is a volume that
 * they share.
 */
final class Deployment
{
    private const KEPT_SETTINGS = [
        'database',
        'cluster',
        'cluster_store',
        'error_log',
        'log_errors',
        'include_path',
        'zend_extension'
    ];

    public readonly int $port;
    private readonly Site $site;
    private readonly string $folder;
    /** @var array<int, array{Process, string}> Each master, and the folder that it sees as /var/lib. */
    private array $containers = [];

    /**
     * @param int $workers Of each container.
     * @param int $later How many of the containers, the last ones, wait for `start`.
     * @param array $settings More for php.ini, as a Site takes them.
     */
    public function __construct(
        Site $site,
        private readonly string $root,
        int $containers = 3,
        private readonly int $workers = 2,
        int $later = 0,
        array $settings = []
    ) {
        $this->site = clone $site;
        $this->site->settings = $settings + array_intersect_key($site->settings, array_flip(self::KEPT_SETTINGS));
        $this->folder = Machine::folder('deployment');
        $this->port = Machine::port();
        array_map($this->start(...), range(0, $containers - $later - 1));
        $upstream = fn(int $number) => "server unix:$this->folder/$number max_fails=0;";
        $upstreams = implode("\n", array_map($upstream, range(0, $containers - 1)));

        // A visitor's made-up address stands in for that of the connection. The balancer passes it on as any would.
        Nginx::start($this->folder, $this->port, <<<CONFIG
            upstream containers {
                $upstreams
            }
            server {
                listen 127.0.0.1:$this->port;
                set_real_ip_from 127.0.0.1;
                real_ip_header Made-Up-Address;
                location / {
                    proxy_set_header Host \$http_host;
                    proxy_set_header X-Forwarded-For \$proxy_add_x_forwarded_for;
                    proxy_pass http://127.0.0.5:$this->port;
                }
            }
            server {
                listen 127.0.0.5:$this->port;
                root $root;
                index index.php;
                location / {
                    try_files \$uri \$uri/ /index.php?\$args;
                }
                location ~ \\.php$ {
                    include /etc/nginx/fastcgi.conf;
                    fastcgi_param HTTP_HOST \$http_host;
                    fastcgi_next_upstream error non_idempotent;
                    fastcgi_pass containers;
                }
            }
            CONFIG);
    }

    public function start(int $number): void
    {
        $lib = Machine::folder('container');
        Process::run(['install', '-d', '-g', 'www-data', '-m', '3771', "$lib/tally"]);
        Process::run(['install', '-d', '-o', 'www-data', "$lib/php/sessions"]);
        $socket = "$this->folder/$number";
        file_put_contents("$socket.conf", <<<CONFIG
            [global]
            error_log={$this->site->folder}/fpm.log
            process_control_timeout=10
            [www]
            user=www-data
            listen=$socket
            listen.mode=0666
            pm=static
            pm.max_children=$this->workers
            clear_env=no
            CONFIG);
        $volume = dirname($this->root);
        $mounts = "mount --bind $lib /var/lib && mount --bind $volume $volume";
        $inside = ['unshare', '--mount', 'sh', '-c', "$mounts && exec \"\$@\"", 'sh'];
        $fpm = [Machine::fpm(), '-F', '-y', "$socket.conf"];
        $environment = $this->site->environment + ['PHP_INI_SCAN_DIR' => '/nonexistent'];
        $master = new Process([...$inside, ...$fpm, '-c', $this->site->ini()], $environment);
        $this->containers[$number] = [$master, $lib];
        Machine::waitFor('php-fpm', fn() => @stream_socket_client("unix://$socket"));
    }

    /** Stops a container and deletes its folder. Returns whether it had a store. */
    public function remove(int $number, int $signal): bool
    {
        [$master, $lib] = $this->containers[$number];
        $master->signal($signal)->wait(seconds: 10);
        $hadAStore = glob("$lib/tally/*/store") !== [];
        Process::run(['rm', '-r', $lib]);
        return $hadAStore;
    }

    public function replace(int $number, int $signal): bool
    {
        $hadAStore = $this->remove($number, $signal);
        $this->start($number);
        return $hadAStore;
    }

    /** Starts wrk on a page. It goes straight to the server that chooses a container. */
    public function load(string $path, int $connections, int $seconds): Load
    {
        return new Load("http://127.0.0.5:$this->port$path", $connections, $seconds);
    }

    /** Sends a request, and returns the function that waits for its status and body. A form makes it a POST. */
    public function send(string $address, string $path, ?array $form = null, array $headers = []): \Closure
    {
        $body = http_build_query($form ?? []);
        $head = [
            ($form === null ? 'GET' : 'POST') . " $path HTTP/1.0",
            "Host: 127.0.0.1:$this->port",
            "Origin: http://127.0.0.1:$this->port",
            "Made-Up-Address: $address",
            'User-Agent: ' . Browser::PERSON,
            'Content-Type: application/x-www-form-urlencoded',
            'Content-Length: ' . strlen($body),
            ...$headers
        ];
        $socket = stream_socket_client("tcp://127.0.0.1:$this->port");
        fwrite($socket, implode("\r\n", $head) . "\r\n\r\n$body");
        return function () use ($socket) {
            $response = stream_get_contents($socket);
            return ['status' => (int) substr($response, strlen('HTTP/1.1 '), 3), 'body' => $response];
        };
    }
}
