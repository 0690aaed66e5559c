<?php

declare(strict_types=1);

namespace Tally\Cli\Commands;

use Tally\Cli\Command;
use Tally\Cli\Input;
use Tally\Cli\Output;
use Tally\Dashboard;
use Tally\Report;

/**
 * Serves the dashboard from this very process, so that it has the command's own settings.
 */
final class Serve
{
    private const DEFAULT_PORT = 8787;
    private const SECRET_BYTES = 12;
    private const LONGEST_REQUEST = 16384;
    /** How long any wait on a socket may last, so that a signal to stop is seen soon. */
    private const WAIT_SECONDS = 1;

    /** @return list<Command> */
    public static function commands(): array
    {
        $options = ['--port PORT' => 'the port on 127.0.0.1; 0 takes a free one (8787)'];
        return [new Command('dashboard', 'Serve the dashboard on loopback', self::run(...), ['dashboard'], $options)];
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
        $output->line("The dashboard is at $url. Ctrl-C stops it.");
        while (!Report::of('is_stopping')->flag()) {
            $client = @stream_socket_accept($server, self::WAIT_SECONDS);
            if ($client !== false) {
                self::answer($client, $secretPath);
            }
        }
        return Command::OK;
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
    private static function answer($client, string $secretPath): void
    {
        stream_set_timeout($client, self::WAIT_SECONDS);
        $request = (string) stream_get_line($client, self::LONGEST_REQUEST, "\r\n\r\n");
        $words = explode(' ', $request, 3);
        $method = $words[0];
        $path = $words[1] ?? '';
        if ($method === 'GET' && hash_equals($secretPath, $path)) {
            $response = self::response('200 OK', (new Dashboard())->render());
        } else {
            $response = self::response('404 Not Found', "Use the address that `tally dashboard` printed.\n");
        }
        @fwrite($client, $response);
        fclose($client);
    }

    private static function response(string $status, string $body): string
    {
        $head = [
            "HTTP/1.1 $status",
            'Connection: close',
            'Content-Type: text/html; charset=utf-8',
            'Cache-Control: no-store',
            'Content-Length: ' . strlen($body),
        ];
        return implode("\r\n", $head) . "\r\n\r\n$body";
    }
}
