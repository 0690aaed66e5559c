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
    /** @return list<Command> */
    public static function commands(): array
    {
        $options = ['--port PORT' => 'the port on 127.0.0.1; 0 takes a free one (8787)'];
        return [new Command('dashboard', 'Serve the dashboard on loopback', self::run(...), ['dashboard'], $options)];
    }

    private static function run(Input $input, Output $output): int
    {
        [$port, $code, $why] = [$input->int('--port') ?? 8787, 0, ''];
        $server = @stream_socket_server("tcp://127.0.0.1:$port", $code, $why)
            ?: throw new \RuntimeException("cannot listen on port $port: $why; choose another with --port");
        // Other users of the machine can reach loopback too, and only the caller knows this path.
        $path = '/' . bin2hex(random_bytes(12));
        $url = 'http://' . (string) stream_socket_get_name($server, false) . $path;
        tally_admin('catch_stop');
        $output->json(new Report(['url' => $url]));
        $output->line("The dashboard is at $url. Ctrl-C stops it.");
        while (!Report::of('is_stopping')->flag()) {
            $client = @stream_socket_accept($server, 1);
            if ($client !== false) {
                self::answer($client, $path);
            }
        }
        return Command::OK;
    }

    /** @param resource $client */
    private static function answer($client, string $path): void
    {
        stream_set_timeout($client, 1);
        $request = explode(' ', (string) stream_get_line($client, 16384, "\r\n\r\n"), 3);
        $isWanted = $request[0] === 'GET' && hash_equals($path, $request[1] ?? '');
        $body = $isWanted ? (new Dashboard())->render() : "Use the address that `tally dashboard` printed.\n";
        $head = 'HTTP/1.1 ' . ($isWanted ? '200 OK' : '404 Not Found') . "\r\nConnection: close\r\n"
            . "Content-Type: text/html; charset=utf-8\r\nCache-Control: no-store\r\nContent-Length: " . strlen($body);
        @fwrite($client, "$head\r\n\r\n$body");
        fclose($client);
    }
}
