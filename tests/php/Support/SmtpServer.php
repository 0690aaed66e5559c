<?php

namespace Tests\Support;

final class SmtpServer
{
    public readonly string $folder;
    public readonly int $port;
    public readonly string $url;
    public Process $process;

    public function __construct(
        private string $mode = 'plain'
    ) {
        [$this->folder, $this->port] = [Machine::folder('smtp'), Machine::port()];
        $this->url = "smtp://127.0.0.1:$this->port";
        touch("$this->folder/mails");
        $this->start();
    }

    public function start(): void
    {
        $files = $this->mode === 'plain' ? [] : Machine::certificate();
        $script = Machine::ROOT . '/tests/servers/smtp.py';
        $this->process = new Process([
            '/usr/bin/python3',
            $script,
            $this->folder,
            "$this->port",
            $this->mode,
            ...$files
        ]);
        Machine::waitForPort($this->port, $this->process);
    }

    /** Each with `to`, `body` and its headers by their names in lower case. */
    public function mails(): array
    {
        return array_map(function ($line) {
            $mail = json_decode($line, true);
            $parts = ['to' => $mail['to'], 'to-header' => $mail['headers']['to'], 'helo' => $mail['helo']];
            return $parts + ['body' => base64_decode($mail['body'])] + $mail['headers'];
        }, file("$this->folder/mails"));
    }

    public function subjects(): array
    {
        return array_column($this->mails(), 'subject');
    }
}
