<?php

namespace Tests\Support;

/** A web server of pages that declare their expiry. */
final class Pages
{
    public readonly string $folder;
    public readonly string $host;

    public function __construct()
    {
        [$this->folder, $port] = [Machine::folder('pages'), Machine::port()];
        $this->host = "127.0.0.1:$port";
        touch("$this->folder/.requests");
        Machine::waitForPort($port, new Process([
            PHP_BINARY,
            '-n',
            '-S',
            $this->host,
            '-t',
            $this->folder,
            Machine::ROOT . '/tests/servers/pages.php'
        ]));
    }

    /** Returns its URL. */
    public function put(string $name, string $text): string
    {
        $file = "$this->folder/$name";
        is_dir(dirname($file)) || mkdir(dirname($file), recursive: true);
        file_put_contents($file, $text);
        return "http://$this->host/" . str_replace('.status', '', $name);
    }

    /** Returns its URL. A header may also be a status line. */
    public function serve(string $name, string $text, array $headers): string
    {
        $this->put("$name.headers", implode("\n", $headers));
        return $this->put($name, $text);
    }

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
