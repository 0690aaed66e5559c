<?php

declare(strict_types=1);

namespace Tally\Cli\Scan;

/**
 * Goes through a site's folders, and scans each PHP file and template.
 */
final class Scanner
{
    private const CODE = '/\.(php\d?|phtml|inc|module|install|theme)$/i';
    private const PAGE = '/\.([sx]?html?|tpl|twig|tmpl|ssi|js)$/i';
    /** Cron scripts and old libraries, which are PHP only if they begin as PHP does. */
    private const PERHAPS_CODE = '/^[^.]+(\.(cgi|class|cron|lib))?$/i';
    private const BYTES_TO_TELL_CODE = 200;
    private const PASSED_OVER = ['.', '..', '.git', '.hg', '.svn'];

    /** @var list<Finding> */
    private array $findings = [];

    /** @var array<string, true> By real path, since links can lead to one place twice, or in a circle. */
    private array $seen = [];

    private int $filesRead = 0;
    private readonly RemovedCalls $removed;

    public function __construct(string $path)
    {
        $this->removed = new RemovedCalls();
        if (is_dir($path)) {
            $this->visit($path);
        } else {
            $this->read($path, isCode: preg_match(self::PAGE, $path) !== 1);
        }
    }

    /** @return list<Finding> */
    public function findings(): array
    {
        return [...$this->findings, ...$this->removed->findings()];
    }

    public function filesRead(): int
    {
        return $this->filesRead;
    }

    private function visit(string $path): void
    {
        $isCode = is_file($path) && self::isCode($path);
        $isPage = is_file($path) && preg_match(self::PAGE, $path) === 1;
        if (!$isCode && !$isPage && !is_dir($path)) {
            return;
        }
        $real = (string) realpath($path);
        if (isset($this->seen[$real])) {
            return;
        }
        $this->seen[$real] = true;
        if (is_dir($path)) {
            $this->enter($path);
        } else {
            $this->read($path, $isCode);
        }
    }

    private function enter(string $folder): void
    {
        $names = @scandir($folder);
        // A folder that may be listed but not entered would look as if it held no files.
        if ($names === false || !is_executable($folder)) {
            $this->addUnread($folder);
            return;
        }
        foreach (array_diff($names, self::PASSED_OVER) as $name) {
            $this->visit(rtrim($folder, '/') . "/$name");
        }
    }

    private function read(string $file, bool $isCode): void
    {
        // Tally's stub for editors declares every name, and is never run.
        if (str_ends_with($file, '/stubs/tally.php')) {
            return;
        }
        $text = @file_get_contents($file);
        if ($text === false) {
            $this->addUnread($file);
            return;
        }
        $this->filesRead++;
        // The old checker is replaced as a whole, so it does not matter if it names itself.
        $oldChecker = OldRecipes::inName($file);
        if ($oldChecker === []) {
            $oldChecker = OldRecipes::inText($text, $file);
        }
        $this->add($oldChecker);
        if (!$isCode) {
            return;
        }
        $tokens = new Tokens($text, $file);
        $definitions = new Definitions($tokens);
        $this->add($definitions->findings());
        $this->add(OldRecipes::inCode($tokens, $definitions));
        $this->removed->read($tokens, $definitions);
    }

    /** @param list<Finding> $findings */
    private function add(array $findings): void
    {
        array_push($this->findings, ...$findings);
    }

    private function addUnread(string $path): void
    {
        $this->findings[] = new Finding(Outcome::Unread, '', $path, 'this user may not read it');
    }

    private static function isCode(string $file): bool
    {
        if (preg_match(self::CODE, $file) === 1) {
            return true;
        }
        if (preg_match(self::PERHAPS_CODE, basename($file)) !== 1) {
            return false;
        }
        $start = (string) @file_get_contents($file, length: self::BYTES_TO_TELL_CODE);
        return preg_match('/^(#!.*\bphp|\s*<\?(?!xml))/i', $start) === 1;
    }
}
