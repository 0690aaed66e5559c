<?php

namespace Tests\Support\Party;

use Tests\Support\Database;
use Tests\Support\Machine;
use Tests\Support\Site;

final class Sqlite extends DatabaseParty
{
    private const COUNTING = 'WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up)';

    private string $path;
    private string $sound;

    public function __construct()
    {
        $this->path = Machine::folder('application') . '/site.sqlite';
        $this->site = new Site(['database' => "sqlite:$this->path"], Database::sqlite($this->path));
        $this->begin();
        $this->site->database->pdo()->exec('PRAGMA journal_mode = DELETE');
        $this->site->database->close();
        $this->sound = file_get_contents($this->path);
    }

    public function enter(string $state): void
    {
        $this->site->database->close();
        match ($state) {
            'sound' => file_put_contents($this->path, $this->sound),
            'refusing' => file_put_contents($this->path, str_repeat('no database ', 1000)),
            'cut' => file_put_contents($this->path, substr($this->sound, 0, 5000)),
            'locked' => $this->site->database->pdo()->exec('BEGIN EXCLUSIVE'),
            'silent' => $this->neverEnd('n = 0'),
            'dripping' => $this->neverEnd('n % 100000 = 0')
        };
    }

    /** Every read and write of hits then runs for ever, and finds a row where the condition holds. */
    private function neverEnd(string $condition): void
    {
        $this->site->database->pdo()->exec(
            'DROP TABLE tally_hits;
            CREATE VIEW tally_hits AS ' . self::COUNTING . "
                SELECT CAST('k' AS BLOB) AS name, '2026-01-01' AS day, 1 AS count FROM up WHERE $condition"
        );
    }
}
