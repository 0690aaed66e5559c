<?php

namespace Tests\Support;

/** A Valkey Cluster of three masters, each with a replica if that is asked for. It ends with its test. */
final class ValkeyCluster
{
    private const MASTERS = 3;
    private const SLOTS = 16384;
    /** A master that has been silent for so long is replaced. */
    private const NODE_TIMEOUT_MILLISECONDS = 1000;

    /** @var list<RedisServer> Those that began as masters, and then their replicas in the same order. */
    public readonly array $nodes;

    public function __construct(bool $hasReplicas = false)
    {
        $busPorts = array_map(fn() => Machine::port(), range(1, self::MASTERS * ($hasReplicas ? 2 : 1)));
        $this->nodes = array_map(self::startNode(...), $busPorts);
        foreach ($this->nodes as $number => $node) {
            $node->client()->rawCommand('CLUSTER', 'SET-CONFIG-EPOCH', $number + 1);
        }
        $this->shareOutSlots();
        $this->introduce($busPorts);
        $this->attachReplicas();
        $this->waitUntilSound();
    }

    private static function startNode(int $busPort): RedisServer
    {
        return new RedisServer([
            ...['--cluster-enabled', 'yes', '--cluster-port', "$busPort"],
            ...['--cluster-node-timeout', (string) self::NODE_TIMEOUT_MILLISECONDS],
            ...['--cluster-replica-validity-factor', '0', '--repl-diskless-sync-delay', '0']
        ]);
    }

    private function shareOutSlots(): void
    {
        for ($number = 0; $number < self::MASTERS; $number++) {
            $first = intdiv($number * self::SLOTS, self::MASTERS);
            $next = intdiv(($number + 1) * self::SLOTS, self::MASTERS);
            $this->nodes[$number]->client()->rawCommand('CLUSTER', 'ADDSLOTSRANGE', $first, $next - 1);
        }
    }

    /** Each meets all the others, which is quicker than gossip. */
    private function introduce(array $busPorts): void
    {
        foreach ($this->nodes as $number => $node) {
            foreach (array_slice($this->nodes, 0, $number) as $earlier) {
                $earlier->client()->rawCommand('CLUSTER', 'MEET', '127.0.0.1', $node->port, $busPorts[$number]);
            }
        }
    }

    private function attachReplicas(): void
    {
        $replicas = array_slice($this->nodes, self::MASTERS);
        foreach ($replicas as $number => $replica) {
            $master = $this->nodes[$number]->client()->rawCommand('CLUSTER', 'MYID');
            Machine::waitFor('a master', fn() => $replica->client()->rawCommand('CLUSTER', 'REPLICATE', $master));
        }
    }

    /** Until every node serves all slots and knows of each replica, and the replicas have caught up. */
    public function waitUntilSound(): void
    {
        $replicas = count($this->nodes) - self::MASTERS;
        foreach ($this->nodes as $node) {
            $client = $node->client();
            $ask = fn(string $what) => $client->rawCommand('CLUSTER', $what);
            Machine::waitFor('the Cluster', fn() => str_contains($ask('INFO'), 'cluster_state:ok'));
            Machine::waitFor('the replicas', fn() => substr_count($ask('NODES'), 'slave ') === $replicas);
            Machine::waitFor('replication', fn() => ($client->info()['master_link_status'] ?? 'up') === 'up');
        }
    }

    /** @return list<RedisServer> Those that run, and are masters now. */
    public function masters(): array
    {
        $isMaster = fn(RedisServer $node) => $node->process->isRunning() && $node->client()->role()[0] === 'master';
        return array_values(array_filter($this->nodes, $isMaster));
    }

    /** For `tally.cluster_store`. It names the first two nodes, and Tally has to find the others. */
    public function url(): string
    {
        return "redis://127.0.0.1:{$this->nodes[0]->port},127.0.0.1:{$this->nodes[1]->port}";
    }
}
