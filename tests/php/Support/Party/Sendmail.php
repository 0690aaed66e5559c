<?php

namespace Tests\Support\Party;

use Tests\Support\Site;

final class Sendmail extends MailParty
{
    public function __construct()
    {
        $this->site = new Site();
        $this->site->settings['sendmail_path'] = "{$this->site->folder}/sendmail";
    }

    public function enter(string $state): void
    {
        $folder = $this->site->folder;
        $script = match ($state) {
            'sound' => "cat > $folder/mail-$$",
            'refusing' => 'echo the queue is not running >&2; exit 69',
            'silent' => 'exec sleep 100',
            'dripping' => 'while printf . >&2; do sleep 0.2; done',
            'cut' => 'head -c 20 > /dev/null; kill -9 $$',
            'locked' => "exec 8> $folder/lock 9> $folder/lock; flock 8; exec flock 9"
        };
        chmod($this->site->write('sendmail', "#!/bin/sh\n$script\n"), 0755);
    }

    protected function mails(): array
    {
        return $this->site->sentMail();
    }
}
