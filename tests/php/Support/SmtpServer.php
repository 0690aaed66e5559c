<?php

namespace Tests\Support;

/** A mail server that keeps what it is sent. tests/servers/smtp.py lists its modes. */
final class SmtpServer
{
    public readonly string $folder;
    public readonly int $port;
    public readonly string $url;
    public Process $process;

    public function __construct(
        private string $mode = 'plain'
    ) {
        $this->folder = Machine::folder('smtp');
        $this->port = Machine::port();
        $this->url = "smtp://127.0.0.1:$this->port";
        touch("$this->folder/mails");
        $this->start();
    }

    public function start(): void
    {
        $certificateAndKey = $this->mode === 'plain' ? [] : Machine::certificate();
        $script = Machine::ROOT . '/tests/servers/smtp.py';
        $this->process = new Process([
            '/usr/bin/python3',
            $script,
            $this->folder,
            "$this->port",
            $this->mode,
            ...$certificateAndKey
        ]);
        Machine::waitForPort($this->port, $this->process);
    }

    /** Each with `to`, `body` and its headers by their names in lower case. */
    public function mails(): array
    {
        $mails = [];
        foreach (file("$this->folder/mails") as $line) {
            $mail = json_decode($line, true);
            // `to` is the envelope's, so the header of that name needs another.
            $parts = [
                'to' => $mail['to'],
                'to-header' => $mail['headers']['to'],
                'helo' => $mail['helo'],
                'body' => base64_decode($mail['body'])
            ];
            $mails[] = $parts + $mail['headers'];
        }
        return $mails;
    }

    public function subjects(): array
    {
        return array_column($this->mails(), 'subject');
    }
}
