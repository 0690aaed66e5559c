<?php

namespace Tests\Support;

/** A web server of pages that declare their expiry. */
final class Pages
{
    public readonly string $folder;
    public readonly string $host;

    public function __construct()
    {
        $this->folder = Machine::folder('pages');
        $port = Machine::port();
        $this->host = "127.0.0.1:$port";
        touch("$this->folder/.requests");
        $router = Machine::ROOT . '/tests/servers/pages.php';
        $server = new Process([PHP_BINARY, '-n', '-S', $this->host, '-t', $this->folder, $router]);
        Machine::waitForPort($port, $server);
    }

    /** Returns its URL. A file named `page.status` holds the status with which `page` is answered. */
    public function put(string $name, string $text): string
    {
        $file = "$this->folder/$name";
        if (!is_dir(dirname($file))) {
            mkdir(dirname($file), recursive: true);
        }
        file_put_contents($file, $text);
        return "http://$this->host/" . str_replace('.status', '', $name);
    }

    /** Returns its URL. A header may also be a status line. */
    public function serve(string $name, string $text, array $headers): string
    {
        $this->put("$name.headers", implode("\n", $headers));
        return $this->put($name, $text);
    }

    /** Puts a page that has the checker's image, and returns its URL. */
    public function page(string $name, string $expiry, string $owner, string $message = ''): string
    {
        $query = htmlspecialchars(http_build_query(compact('expiry', 'owner', 'message')));
        return $this->put($name, "<!doctype html><p>Text<img src=\"/expirychecker.php4?$query\">");
    }

    public function requests(): array
    {
        return file("$this->folder/.requests", FILE_IGNORE_NEW_LINES);
    }
}
