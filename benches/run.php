<?php

/**
 * Runs the benchmarks, and prints each as a Markdown table. Every target is a ratio within one run.
 */

declare(strict_types=1);

namespace Tests\Bench;

use Tests\Support\Process;

require __DIR__ . '/../tests/php/bootstrap.php';
foreach (glob(__DIR__ . '/[A-Z]*.php') as $class) {
    require $class;
}

// For each name on the command line, its tables by their titles.
$besideTheLastRelease = ['Release' => SideBySide::lastRelease(...)];
$onPostgres = [
    'flush' => ['Flush on PostgreSQL' => OnPostgres::flush(...)],
    'cluster' => ['Cluster on PostgreSQL' => OnPostgres::limits(...)],
    'lists' => ['Cold lists on PostgreSQL' => OnPostgres::coldLists(...)]
];
$benchmarks = [
    'calls' => ['Calls' => Calls::besidePeers(...)] + $besideTheLastRelease,
    'release' => $besideTheLastRelease,
    'threads' => ['Thread-safe PHP' => SideBySide::threaded(...)],
    'reads' => ['Reads' => Reads::run(...)],
    'views' => ['Views' => Views::calls(...)],
    'dashboard' => ['The dashboard' => Views::dashboard(...)],
    'old' => ['An old site' => OldSite::run(...)],
    'lists' => ['Cold lists' => ColdLists::run(...)] + $onPostgres['lists'],
    'writes' => ["An application's writes" => ApplicationWrites::run(...)],
    'tenants' => ["A tenant's list" => TenantList::run(...)],
    'backlog' => ['Lists with a backlog' => Backlog::topLists(...)],
    'slow' => ['Beside a slow list' => SlowList::run(...)],
    'hosts' => ['Two hosts' => TwoHosts::run(...)],
    'members' => ['A member' => MemberReads::run(...), 'Members online' => Backlog::membersOnline(...)],
    'real' => ['A real page' => RealPage::run(...)],
    'transfer' => ['Transfers' => Transfers::run(...)],
    'disk' => ['Write-back' => WriteBack::run(...)],
    'keys' => ['Keys' => MillionKeys::run(...)],
    'cluster' => ['Cluster' => Cluster::run(...)] + $onPostgres['cluster'],
    'shared' => ['Shared limits' => SharedLimits::run(...), 'Reads on three hosts' => SharedReads::run(...)],
    'limits' => ['Limits' => Limits::run(...)],
    'notify' => ['Notifications' => Notifications::run(...)],
    'frameworks' => ['Frameworks' => Frameworks::run(...)],
    'throttle' => ['Laravel on three hosts' => Frameworks::onThreeHosts(...)],
    'flush' => ['Flush' => Flushes::throughput(...)] + $onPostgres['flush'],
    'latency' => ['Latency' => Flushes::latency(...)],
    'sessions' => ['Sessions' => Sweeps::sessions(...)],
    'expiry' => ['Expiry' => Sweeps::expiry(...)],
    'postgresql' => array_merge(...array_values($onPostgres)),
    'configure' => ['Supplied settings' => Requests::configure(...)],
    'page' => ['Page' => Requests::run(...)]
];

$tables = [];
foreach (array_slice($argv, 1) ?: array_keys($benchmarks) as $name) {
    if (!isset($benchmarks[$name])) {
        exit("There is no benchmark $name; there are: " . implode(', ', array_keys($benchmarks)) . "\n");
    }
    $tables += $benchmarks[$name];
}
foreach ($tables as $title => $printRows) {
    Table::begin($title);
    $printRows();
    Process::stopAll(sharedToo: false);
}
