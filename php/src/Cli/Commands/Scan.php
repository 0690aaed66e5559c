<?php

declare(strict_types=1);

namespace Tally\Cli\Commands;

use Tally\Cli\Command;
use Tally\Cli\Input;
use Tally\Cli\Output;
use Tally\Cli\Definitions;
use Tally\Cli\UsageError;
use Tally\Report;

final class Scan
{
    /** @return list<Command> */
    public static function commands(): array
    {
        $summary = 'List the definitions that Tally would take over or collide with';
        return [new Command('scan DIR', $summary, self::run(...), ['scan /var/www'], needsStore: false)];
    }

    private static function run(Input $input, Output $output): int
    {
        $folder = (string) $input->text('DIR');
        if (!is_dir($folder)) {
            throw new UsageError("$folder is not a folder");
        }
        if (!class_exists(\PhpToken::class)) {
            throw new \RuntimeException("scan needs PHP's tokenizer extension");
        }
        $found = self::scan(rtrim($folder, '/'), new \ArrayObject());
        $report = new Report($found);
        $output->json($report);
        $columns = ['outcome', 'name', 'place', 'note'];
        $output->table($columns, $report->rows($columns), 'Nothing here has a name that Tally defines.');
        $obstacles = array_intersect(array_column($found, 'outcome'), ['collides', 'unread']);
        return $obstacles === [] ? Command::OK : Command::FAILED;
    }

    /**
     * @param \ArrayObject<string, true> $seen By real path, since links can lead to one place twice, or in a circle.
     * @return list<array{outcome: string, name: string, place: string, note: string}>
     */
    private static function scan(string $path, \ArrayObject $seen): array
    {
        $isSource = is_file($path) && preg_match('/\.(php\d?|phtml|inc|module)$/i', $path) === 1;
        $real = (string) realpath($path ?: '/');
        if ((!$isSource && !is_dir("$path/")) || $seen->offsetExists($real)) {
            return [];
        }
        $seen[$real] = true;
        if (!is_readable("$path" ?: '/')) {
            return [['outcome' => 'unread', 'name' => '', 'place' => $path, 'note' => 'this user may not read it']];
        }
        if ($isSource) {
            return Definitions::in((string) file_get_contents($path), $path);
        }
        $inside = static fn (string $name): array
            => str_starts_with($name, '.') ? [] : self::scan("$path/$name", $seen);
        return array_merge(...array_map($inside, scandir("$path/") ?: []));
    }
}
