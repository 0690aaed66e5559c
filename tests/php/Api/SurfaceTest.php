<?php

namespace Tests\Api;

use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\TestCase;

/** @group quick */
final class SurfaceTest extends TestCase
{
    public function testTheStubMatchesReflection(): void
    {
        $describe = static function () {
            $function = fn($one) => (
                $one->name
                . '('
                . implode(', ', array_map(
                    fn($parameter) => (
                        "{$parameter->getType()} $parameter->name"
                        . ( $parameter->isOptional() ? '=' . var_export($parameter->getDefaultValue(), true) : '' )
                    ),
                    $one->getParameters()
                ))
                . "): {$one->getReturnType()}"
            );
            $isOurs = fn($name) => preg_match('/^tally|cevent|^lazyrec|^savehits|^adminmess|^sitestat/i', $name);
            $lines = array_map(
                fn($name) => $function(new \ReflectionFunction($name)),
                array_filter(array_merge(...array_values(get_defined_functions())), $isOurs)
            );
            foreach (array_filter(get_declared_classes(), $isOurs) as $name) {
                $class = new \ReflectionClass($name);
                $lines[] = "$name {$class->getModifiers()} " . get_parent_class($name);
                foreach ([...$class->getMethods(), ...$class->getProperties()] as $member) {
                    $text = $member instanceof \ReflectionMethod
                        ? $function($member)
                        : "{$member->getType()} $member->name";
                    $lines[] = "$member->class {$member->getModifiers()} $text";
                }
            }
            sort($lines);
            return $lines;
        };
        $site = $this->site(settings: ['admin_email' => 'a@example.org']);
        $script = $site->write('describe.php', \Tests\Support\Script::of($describe));
        $stub = new Process([
            Machine::php(),
            '-n',
            '-d',
            'auto_prepend_file=' . Machine::ROOT . '/php/stubs/tally.php',
            $script
        ]);
        $this->assertSame($stub->result(), $site->run($describe));
        $this->assertGreaterThan(40, count($stub->result()));
    }

    public function testArgumentsAreCoercedAsPhpDoes(): void
    {
        $site = $this->site();
        $results = $site->run(static fn() => [
            tally_hit(5, '2') && tally_hit(by: 3.0, key: '5') && tally_hit(by: 4),
            [tally_hits('5'), tally_hits()],
            tally_bucket('b', '3', 1)->remaining,
            tally_member_hit(23.0) && tally_member('23')['hits'] === 1,
            attempt(fn() => tally_hit([])),
            attempt(fn() => tally_allow('k', 'many', 1)),
            attempt(fn() => tally_allow('k')),
            attempt(fn() => eval('declare(strict_types=1); return tally_hit(5);')),
            attempt(
                fn() => eval('declare(strict_types=1); InitCEvent("1", 7, "2", 9.5); return ShiftCEvent(1.0, "7");')
            )
        ]);
        $this->assertSame(
            [
                true,
                [5, 4],
                2,
                true,
                'TypeError: tally_hit(): Argument #1 ($key) must be of type string, array given',
                'TypeError: tally_allow(): Argument #2 ($limit) must be of type int, string given',
                'ArgumentCountError: tally_allow() expects at least 3 arguments, 1 given',
                'TypeError: tally_hit(): Argument #1 ($key) must be of type string, int given',
                null
            ],
            $results
        );
    }

    public function testAFastPathHasTheSameDefaultsAndRefusalsAsTheFullPath(): void
    {
        $results = $this->site()->run(static function () {
            tally_freeze_time(1000);
            // Only the first of these calls has no record yet, and so takes the full path.
            times(3, fn() => tally_hit("caf\xE9"));
            return [
                'hits' => tally_hits("caf\xE9"),
                'remaining' => times(3, fn() => tally_limit('k', 5, 60)->remaining),
                'skipped cost' => tally_limit('k', 5, 60, cluster: false)->remaining,
                'too many' => attempt(fn() => tally_hit("caf\xE9", 1, 1)),
                'too few' => attempt(fn() => tally_limit('k', 5)),
                'negative' => strtok(attempt(fn() => tally_hit("caf\xE9", -1)), '$')
            ];
        });
        $this->assertSame(
            [
                'hits' => 3,
                'remaining' => [4, 3, 2],
                'skipped cost' => 1,
                'too many' => 'ArgumentCountError: tally_hit() expects at most 2 arguments, 3 given',
                'too few' => 'ArgumentCountError: tally_limit() expects at least 3 arguments, 2 given',
                'negative' => 'ValueError: tally_hit(): '
            ],
            $results
        );
    }

    public function testAWrongArgumentIsAValueErrorThatNamesIt(): void
    {
        $errors = $this->site()->run(static fn() => array_map('attempt', [
            '$by' => fn() => tally_hit('k', -1),
            '$from' => fn() => tally_hits('k', '15/6/03'),
            '$seconds' => fn() => tally_recent_hits(172801),
            '$n' => fn() => tally_top(-1),
            '$period' => fn() => tally_allow('k', 1, 0),
            '$cost' => fn() => tally_limit('k', 2, 1, 3),
            'tally_bucket' => fn() => tally_allow('k', 10001, 1),
            '$perSecond' => fn() => tally_bucket('k', 1, NAN),
            'line break' => fn() => tally_notify('k', 1, 1, "a@example.org\nBcc: b@example.org", 's'),
            '$to' => fn() => tally_notify('k', 1, 1, 'nobody', 's'),
            '$body' => fn() => tally_notify('k', 1, 1, 'a@example.org', 's', str_repeat('x', 131073)),
            'members_fields' => fn() => tally_member_hit(1, ['password' => 'x']),
            '$member' => fn() => tally_member_hit(''),
            '$sessionId' => fn() => tally_session_flush('../../etc/passwd')
        ]));
        foreach ($errors as $name => $error) {
            $this->assertStringStartsWith('ValueError', $error);
            $this->assertHas($name, $error);
        }
    }

    public function testAVerdictIsReadOnly(): void
    {
        $results = $this->site()->run(static function () {
            tally_freeze_time(1000);
            [$first, $second] = [tally_limit('k', 1, 60), tally_limit('k', 1, 60)];
            return [$first->headers(), $second->headers(), attempt(fn() => $first->allowed = false)];
        });
        $headers = ['RateLimit-Limit' => '1', 'RateLimit-Remaining' => '0', 'RateLimit-Reset' => '60'];
        $this->assertSame([$headers, $headers + ['Retry-After' => '60']], [$results[0], $results[1]]);
        $this->assertHas('readonly', $results[2]);
    }

    public function testATestCanMakeAVerdict(): void
    {
        $this->assertSame(
            [false, 5, 1, 0, true, 7],
            $this->site()->run(
                static fn() => array_values((array) \Tally\Verdict::make(false, 5, 1, resetAfter: 7, degraded: true))
            )
        );
    }

    public function testAProcessThatNeverCallsTallyMakesNoStore(): void
    {
        $site = $this->site();
        $this->assertSame(1, $site->run(static fn() => 1));
        $this->assertSame([], glob("$site->folder/stores/*"));
    }

    public function testTheSymfonyAdapterAnswersAsSymfonysOwnLimiterDoes(): void
    {
        $library = Machine::ROOT . '/php/src/autoload.php';
        [$ours, $theirs] = $this->site()->run(static function () use ($library) {
            set_include_path('/usr/share/php');
            error_reporting(E_ALL & ~E_DEPRECATED);
            require 'Symfony/Component/RateLimiter/autoload.php';
            require $library;
            $play = function (\Symfony\Component\RateLimiter\LimiterInterface $limiter) {
                $seen = array_map(fn($tokens) => $limiter->consume($tokens), [1, 2, 0, 2, 1]);
                $limiter->reset();
                $describe = fn($one) => [$one->isAccepted(), $one->getRemainingTokens(), $one->getLimit()];
                return [
                    array_map($describe, [...$seen, $limiter->consume()]),
                    end($seen)->getRetryAfter() > new \DateTime('+50 seconds')
                ];
            };
            $config = ['id' => 'k', 'policy' => 'sliding_window', 'limit' => 5, 'interval' => '60 seconds'];
            $storage = new \Symfony\Component\RateLimiter\Storage\InMemoryStorage();
            $limiter = new \Tally\Symfony\Limiter('k', 5, 60);
            $factory = new \Symfony\Component\RateLimiter\RateLimiterFactory($config, $storage);
            return [$play($limiter), $play($factory->create())];
        });
        $this->assertSame($theirs, $ours);
        $this->assertSame([false, 0, 5], $ours[0][4]);
    }
}
