<?php

declare(strict_types=1);

namespace Tally\Cli\Commands;

use Tally\Cli\Command;
use Tally\Cli\Input;
use Tally\Cli\Output;
use Tally\Dashboard;
use Tally\Dashboard\Response;
use Tally\Exception;
use Tally\Report;

/**
 * Serves the dashboard from this very process, so that it has the command's own settings.
 */
final class Serve
{
    private const DEFAULT_PORT = 8787;
    private const SECRET_BYTES = 12;
    private const MAX_REQUEST_BYTES = 16384;
    private const MAX_IDLE_CLIENTS = 32;
    /** How long any wait on a socket may last, so that a signal to stop is seen soon. */
    private const WAIT_SECONDS = 1;

    /** @return list<Command> */
    public static function commands(): array
    {
        $options = [
            '--port PORT' => 'the port on 127.0.0.1; 0 takes a free one (8787)',
            '--title TEXT' => 'the heading of its pages (Tally)',
        ];
        $summary = 'Serve the dashboard on loopback';
        return [new Command('dashboard', $summary, self::run(...), ['dashboard'], $options, needsStore: false)];
    }

    private static function run(Input $input, Output $output): int
    {
        $server = self::listen($input->int('--port') ?? self::DEFAULT_PORT);
        // Other users of the host can reach loopback too, and only the caller knows this path.
        $secretPath = '/' . bin2hex(random_bytes(self::SECRET_BYTES));
        $address = (string) stream_socket_get_name($server, remote: false);
        $url = "http://$address$secretPath";

        tally_admin('catch_stop');
        $output->json(new Report(['url' => $url]));
        $output->line('The dashboard is at this address, until Ctrl-C stops it:');
        $output->line($url);
        $dashboard = new Dashboard($input->text('--title') ?? 'Tally', prefix: '');
        // A browser opens connections ahead of need, so each is left alone until it has something to say.
        $clients = [];
        while (!Report::of('is_stopping')->flag()) {
            foreach (self::ready([(int) $server => $server] + $clients) as $number => $socket) {
                if (isset($clients[$number])) {
                    unset($clients[$number]);
                    self::answer($socket, $secretPath, $dashboard);
                    continue;
                }
                $client = @stream_socket_accept($server, 0);
                if ($client !== false) {
                    $clients[(int) $client] = $client;
                    $clients = array_slice($clients, -self::MAX_IDLE_CLIENTS, preserve_keys: true);
                }
            }
        }
        return Command::OK;
    }

    /**
     * @param array<int, resource> $sockets
     * @return array<int, resource> Those that can be read, under their own keys.
     */
    private static function ready(array $sockets): array
    {
        $none = null;
        $count = @stream_select($sockets, $none, $none, self::WAIT_SECONDS, 0);
        /** @var array<int, resource> $sockets */
        return $count === false ? [] : $sockets;
    }

    /** @return resource */
    private static function listen(int $port)
    {
        $errorCode = 0;
        $why = '';
        $server = @stream_socket_server("tcp://127.0.0.1:$port", $errorCode, $why);
        if ($server === false) {
            throw new \RuntimeException("cannot listen on port $port: $why; choose another with --port");
        }
        return $server;
    }

    /** @param resource $client */
    private static function answer($client, string $secretPath, Dashboard $dashboard): void
    {
        stream_set_timeout($client, self::WAIT_SECONDS);
        $request = (string) stream_get_line($client, self::MAX_REQUEST_BYTES, "\r\n\r\n");
        $words = explode(' ', $request, 3);
        $target = explode('?', $words[1] ?? '', 2);
        if ($words[0] === 'GET' && hash_equals($secretPath, rtrim($target[0], '/'))) {
            $query = [];
            parse_str($target[1] ?? '', $query);
            $response = $dashboard->respond($query);
        } else {
            $response = Response::html(404, "Use the address that `tally dashboard` printed.\n");
        }
        @fwrite($client, self::head($response) . $response->body);
        fclose($client);
        try {
            tally_admin('end_response');
        } catch (Exception) {
            // The next page meets the same trouble, and says what it is.
        }
    }

    private static function head(Response $response): string
    {
        $head = "HTTP/1.1 $response->status \r\nConnection: close\r\nContent-Length: " . strlen($response->body);
        foreach ($response->headers as $name => $value) {
            $head .= "\r\n$name: $value";
        }
        return "$head\r\n\r\n";
    }
}
