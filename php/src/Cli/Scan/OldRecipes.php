<?php

declare(strict_types=1);

namespace Tally\Cli\Scan;

/**
 * Finds the parts of the PHP scripts that Tally replaces which it cannot take over by name, and which so must be
 * changed by hand. Each is reported once for a file.
 */
final class OldRecipes
{
    private const CHECKER = '/expirychecker\.php[345]\b/i';
    private const OLD_ADDRESS = 'the checker is now web/expirychecker.php; change the address, '
        . "or include Tally's web/nginx.conf or web/apache.conf";
    private const OLD_SCRIPT = "serve Tally's web/expirychecker.php in its place, "
        . 'and include web/nginx.conf or web/apache.conf for the old address';

    /** What to change, by a pattern for a string in the code. The pattern's first group is the name to show. */
    private const STRINGS = [
        '/\b(expirydata-(?:live|temp|lastweek))\b/i'
            => "Tally's checker keeps this table; stop any code that writes it",
        '/\b(?:into|update|delete\s+from)\s+`?(ceventlog)\b/i'
            => 'Tally sees a change to this table up to a minute late; call InitCEvent, ShiftCEvent or ResetCEvent',
        '/\b(?:into|update)\s+`?(site_hits)\b/i'
            => "Tally's flush writes this table; count with lazyRecordHit(), or a page may count twice",
        '~(?:^[\'"]?|/)(sess_)(?:\*?[\'"]|$)~'
            => 'if this collects hits from session files, use tally_session_flush() and `tally sessions gc`',
        '/\b(memberid\\\\*\|)/' => 'use tally_session_flush() and `tally sessions gc`, which parse the session',
        '/^[\'"]\\\\*(Server::isNotBusy)[\'"]$/i'
            => 'as a callable, name Tally\Server::isNotBusy, unless the application has its own Server',
    ];

    /** @return list<Finding> */
    public static function inName(string $file): array
    {
        $name = basename($file);
        if (preg_match(self::CHECKER, $name) !== 1) {
            return [];
        }
        return [new Finding(Outcome::OldRecipe, $name, $file, self::OLD_SCRIPT)];
    }

    /** @return list<Finding> */
    public static function inText(string $text, string $file): array
    {
        $match = [];
        if (preg_match(self::CHECKER, $text, $match) !== 1) {
            return [];
        }
        $line = 1 + self::linesBefore($match[0], $text);
        return [new Finding(Outcome::OldRecipe, $match[0], "$file:$line", self::OLD_ADDRESS)];
    }

    /** @return list<Finding> */
    public static function inCode(Tokens $tokens, Definitions $definitions): array
    {
        $findings = [];
        for ($at = 0; $at < $tokens->count; $at++) {
            if (!$tokens->isString($at) || $definitions->isReplaced($at)) {
                continue;
            }
            $text = $tokens->text($at);
            foreach (self::STRINGS as $pattern => $note) {
                $match = [];
                if (preg_match($pattern, $text, $match) === 1) {
                    $place = $tokens->place($at, self::linesBefore($match[0], $text));
                    $findings[$pattern] ??= new Finding(Outcome::OldRecipe, $match[1], $place, $note);
                }
            }
        }
        return array_values($findings);
    }

    /** How many lines of $text end before $part first appears. */
    private static function linesBefore(string $part, string $text): int
    {
        return substr_count((string) strstr($text, $part, before_needle: true), "\n");
    }
}
