<?php

namespace Tests\Upgrade;

use Tests\Support\Scoreboard;

/** What one process of a `Crew` does until it is killed. It runs under either release. */
final class Worker
{
    /** How many attempts each kind of limit allows a group. */
    public const LIMITS = ['limit' => 5000, 'bucket' => 5000, 'cluster limit' => 20, 'mail' => 3];
    public const PERIOD = 99999;
    /** No token comes back during a campaign. */
    public const REFILL = 1e-9;
    public const MEMBERS = 10;

    /** So many ids in a row share each limit. */
    private const GROUP = 20;
    /** So many share a counted event, and each shifts it once. Its row has room for five. */
    private const EVENT_GROUP = 5;

    public function __construct(private Scoreboard $board, private int $seat, private int $id)
    {
    }

    /** For each thing that the process with this id counts, the name of the total that it adds to. */
    public static function totalsOf(int $id): array
    {
        $group = intdiv($id, self::GROUP);
        return [
            'site hit' => 'site',
            'own hit' => "hits-$id",
            'shared hit' => "shared-hits-$group",
            'member' => 'member-' . ( $id % self::MEMBERS ),
            'event' => 'event-' . intdiv($id, self::EVENT_GROUP),
            'limit' => "limit-$group",
            'bucket' => "bucket-$group",
            'cluster limit' => "cluster-limit-$group",
            'mail' => "mail-$group",
            'cluster mail' => "cluster-mail-$id"
        ];
    }

    /** The names that the scoreboard needs. */
    public static function numbers(): array
    {
        $names = ['rounds', 'batches landed', 'mails sent'];
        foreach (array_keys(self::totalsOf(0)) as $thing) {
            array_push($names, "$thing begun", "$thing acknowledged");
        }
        return $names;
    }

    public function write(): never
    {
        $keys = self::totalsOf($this->id);
        $roundOfTheEvent = mt_rand(0, 200);
        $roundOfTheClusterMail = mt_rand(0, 2000);
        for ($round = 0; true; $round++) {
            $this->count('site hit', fn() => tally_hit());
            $this->count('own hit', fn() => tally_hit($keys['own hit']));
            $this->count('shared hit', fn() => tally_hit($keys['shared hit']));
            $this->count('member', fn() => tally_member_hit($this->id % self::MEMBERS));
            $this->attempt('limit', fn($limit) => tally_limit($keys['limit'], $limit, self::PERIOD));
            $this->attempt('bucket', fn($limit) => tally_bucket($keys['bucket'], $limit, self::REFILL));
            // These keep records and pages coming and going.
            tally_hit('churn' . mt_rand(0, 500));
            tally_allow('brief' . mt_rand(0, 20000), 9, 1);

            // What may wait for the database is done seldom, or few processes would die in the store.
            if (mt_rand(0, 100) === 0) {
                $key = $keys['cluster limit'];
                $this->attempt('cluster limit', fn($limit) => tally_limit($key, $limit, self::PERIOD, cluster: true));
                $this->count('mail', fn() => self::notify($keys['mail'], cluster: false));
            }
            if ($round === $roundOfTheEvent) {
                $this->count('event', fn() => self::shift($keys['event']));
            }
            if ($round === $roundOfTheClusterMail) {
                $this->count('cluster mail', fn() => self::notify($keys['cluster mail'], cluster: true));
            }
            $this->board->set($this->seat, 'rounds', $round + 1);
        }
    }

    public function flush(): never
    {
        while (true) {
            $this->board->add($this->seat, 'rounds', 1);
            try {
                $report = tally_flush();
                $this->board->add($this->seat, 'batches landed', $report['batches']);
                $this->board->add($this->seat, 'mails sent', $report['mail']['sent']);
            } catch (\Tally\Exception) {
                // On a busy machine a lock may be held for longer than a flush waits. The next flush makes up for it.
            }
            // The other flusher needs a moment in which to take over.
            usleep(mt_rand(0, 5000));
        }
    }

    /** `$call` returns whether it counted. */
    private function count(string $thing, callable $call): void
    {
        $this->board->add($this->seat, "$thing begun", 1);
        if ($call()) {
            $this->board->add($this->seat, "$thing acknowledged", 1);
        } else {
            $this->board->add($this->seat, "$thing begun", -1);
        }
    }

    /** `$call` takes the limit and returns a verdict. One that is degraded may have counted or not. */
    private function attempt(string $thing, callable $call): void
    {
        $this->board->add($this->seat, "$thing begun", 1);
        $verdict = $call(self::LIMITS[$thing]);
        if ($verdict->degraded) {
            return;
        }
        if ($verdict->allowed) {
            $this->board->add($this->seat, "$thing acknowledged", 1);
        } else {
            $this->board->add($this->seat, "$thing begun", -1);
        }
    }

    /** The key is also the subject, by which the mails are counted. */
    private static function notify(string $key, bool $cluster): bool
    {
        $body = str_repeat('b', 9000);
        return tally_notify($key, self::LIMITS['mail'], self::PERIOD, 'a@example.org', $key, $body, cluster: $cluster);
    }

    private static function shift(string $event): bool
    {
        InitCEvent(1, $event, 5, self::PERIOD);
        ShiftCEvent(1, $event);
        return true;
    }
}
