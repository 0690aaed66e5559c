<?php

declare(strict_types=1);

namespace Tally\Cli\Scan;

/**
 * Finds Tally's names in PHP source, and says what the extension would do with each.
 *
 * It mirrors src/ext/c/takeover.c in plain PHP, since it has to work before the extension is installed.
 */
final class Definitions
{
    private const REMEDY = 'rename it, or set tally.legacy_names=0';
    private const WITH_ADMIN = 'only where php.ini sets tally.admin_email';
    /** @var list<int> */
    private const STATEMENTS = [T_IF, T_WHILE, T_FOR, T_FOREACH, T_SWITCH, T_DECLARE];
    /** @var list<int> */
    private const STATEMENT_ENDS = [T_ENDIF, T_ENDWHILE, T_ENDFOR, T_ENDFOREACH, T_ENDSWITCH, T_ENDDECLARE];

    /** @var list<Finding> */
    private array $findings = [];

    /** @var array<int, int> The last token of each definition that Tally's replaces, by its first. */
    private array $replaced = [];

    /** @var list<string> */
    private array $functions = [];

    public function __construct(private readonly Tokens $tokens)
    {
        $this->walk(0, $tokens->count, isTopLevel: true, namespace: '');
    }

    /** @return list<Finding> */
    public function findings(): array
    {
        return $this->findings;
    }

    /** @return list<string> Every function that the file declares, with its namespace, in lower case. */
    public function functions(): array
    {
        return $this->functions;
    }

    /** Whether a token is in a definition that Tally's replaces, and so never runs. */
    public function isReplaced(int $at): bool
    {
        foreach ($this->replaced as $first => $last) {
            if ($first <= $at && $at <= $last) {
                return true;
            }
        }
        return false;
    }

    /**
     * Judges each definition among these tokens, and in the blocks that they hold.
     *
     * @param bool $isTopLevel Whether they are outside every function, loop and branch.
     * @param string $namespace Empty, or with a closing backslash.
     */
    private function walk(int $from, int $to, bool $isTopLevel, string $namespace): void
    {
        $tokens = $this->tokens;
        // How many blocks such as `if (...): ... endif` are open.
        $colonBlocks = 0;
        for ($at = $from; $at < $to; $at++) {
            $isUnconditional = $isTopLevel && $colonBlocks === 0;
            if ($tokens->is($at, T_NAMESPACE) && $tokens->is($at + 1, ['{', T_STRING, T_NAME_QUALIFIED])) {
                $namespace = $tokens->is($at + 1, '{') ? '' : $tokens->name($at + 1) . '\\';
            } elseif ($tokens->is($at, T_FUNCTION) && !$tokens->is($at - 1, T_USE)) {
                $this->judgeFunction($tokens->functionName($at), $isUnconditional, $namespace);
            } elseif ($tokens->declaresClass($at)) {
                if ($namespace === '') {
                    $this->judgeClass($at, $isUnconditional);
                }
                $at = $tokens->endOfBody($at);
            } elseif ($tokens->is($at, '{')) {
                $end = $tokens->end($at);
                $this->walk($at + 1, $end, $isUnconditional && $this->opensBareBlock($at), $namespace);
                $at = $end;
            } elseif ($this->opensColonBlock($at)) {
                $colonBlocks++;
            } elseif ($tokens->is($at, self::STATEMENT_ENDS)) {
                $colonBlocks--;
            }
        }
    }

    /** Whether this brace belongs to no function, loop or branch, so that what it holds always runs. */
    private function opensBareBlock(int $brace): bool
    {
        return $brace === 0 || $this->tokens->is($brace - 1, [T_NAMESPACE, ';', '{', '}']);
    }

    /** Whether a statement such as `if (...):` starts here. */
    private function opensColonBlock(int $at): bool
    {
        $tokens = $this->tokens;
        if (!$tokens->is($at, self::STATEMENTS) || !$tokens->is($at + 1, '(')) {
            return false;
        }
        $conditionEnd = $tokens->end($at + 1);
        return $tokens->is($conditionEnd + 1, ':');
    }

    private function judgeFunction(int $at, bool $isUnconditional, string $namespace): void
    {
        $name = $namespace . $this->tokens->name($at);
        $this->functions[] = $name;
        if (!Names::isFunction($name)) {
            return;
        }
        $expected = Names::DROP_IN[$name] ?? null;
        $proviso = $name === 'adminmessagenotify' ? self::WITH_ADMIN : '';
        if (!$isUnconditional) {
            $this->judgeConditional($at, 'function_exists', $proviso);
        } elseif ($expected === null) {
            $this->add(Outcome::Collides, $at, ['Tally has a function of this name; rename it']);
        } elseif ($this->tokens->parameters($at) !== $expected) {
            $this->add(Outcome::Collides, $at, [$proviso, "Tally's has $expected parameters", self::REMEDY]);
        } else {
            $this->add(Outcome::TakenOver, $at, [$proviso]);
        }
    }

    private function judgeClass(int $keyword, bool $isUnconditional): void
    {
        $at = $keyword + 1;
        $name = $this->tokens->name($at);
        if ($name === 'server') {
            $this->add(Outcome::Kept, $at, ["the application's class wins"]);
        }
        if ($name !== 'sitestatcounter') {
            return;
        }
        $changes = (new CounterClass($this->tokens, $keyword))->changes();
        if (!$isUnconditional) {
            $proviso = $changes === [] ? '' : 'first ' . implode(', ', $changes);
            $this->judgeConditional($at, 'class_exists', $proviso);
        } elseif ($changes === []) {
            $this->add(Outcome::TakenOver, $at, []);
        } else {
            $this->add(Outcome::Collides, $at, [implode(', ', $changes), 'or ' . self::REMEDY]);
        }
    }

    /** A definition inside a block is not taken over, so it collides unless a guard skips it. */
    private function judgeConditional(int $at, string $usualGuard, string $proviso): void
    {
        $guard = (new Guards($this->tokens))->of($at, $this->tokens->name($at));
        if ($guard !== null) {
            $this->add(Outcome::Skipped, $at, ["$guard() will find Tally's", $proviso]);
            return;
        }
        $remedy = "guard it with $usualGuard(), or move it out";
        $this->add(Outcome::Collides, $at, ['it is declared inside a block', $remedy, $proviso]);
    }

    /** @param list<string> $notes Empty ones are left out. */
    private function add(Outcome $outcome, int $at, array $notes): void
    {
        if ($outcome->isReplaced()) {
            $end = $this->tokens->endOfBody($at);
            $this->replaced[$at] = $end;
            $gone = RemovedCalls::between($this->tokens, $at, $end);
            if ($gone !== []) {
                $notes[] = 'that does away with its use of ' . implode(', ', $gone);
            }
        }
        $note = implode('; ', array_filter($notes));
        $this->findings[] = new Finding($outcome, $this->tokens->text($at), $this->tokens->place($at), $note);
    }
}
