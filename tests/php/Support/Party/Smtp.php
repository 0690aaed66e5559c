<?php

namespace Tests\Support\Party;

use Tests\Support\Link;
use Tests\Support\Machine;
use Tests\Support\NameServer;
use Tests\Support\Site;
use Tests\Support\SmtpServer;

final class Smtp extends MailParty
{
    private SmtpServer $server;
    private Link|NameServer $way;

    /** @param string $by `plain`, `starttls`, `tls` or `name`. */
    public function __construct(string $by)
    {
        $this->site = new Site();
        $this->server = new SmtpServer($by === 'name' ? 'plain' : $by);
        $this->way = $by === 'name'
            ? new NameServer($this->site)
            : new Link($this->server->port, cutAfter: $by === 'plain' ? 110 : 400);
        $login = 'ann:p%40ss%20word@localhost';
        $authority = Machine::certificate()[0];
        $this->site->settings['smtp'] = match ($by) {
            'name' => 'smtp://' . NameServer::NAME . ":{$this->server->port}",
            'plain' => "smtp://127.0.0.1:{$this->way->address}",
            'starttls' => "smtp://$login:{$this->way->address}?ca=$authority",
            'tls' => "smtps://$login:{$this->way->address}?ca=$authority"
        };
    }

    public function enter(string $state): void
    {
        $answer = "{$this->server->folder}/answer-data";
        if ($state === 'locked' && $this->way instanceof Link) {
            file_put_contents($answer, '451 4.3.0 the queue is locked');
        } else {
            is_file($answer) && unlink($answer);
            $this->way->set($state);
        }
    }

    protected function mails(): array
    {
        return $this->server->mails();
    }
}
