<?php

namespace Tests\Api;

use Tests\Support\Browser;
use Tests\Support\Machine;
use Tests\Support\TestCase;

/**
 * The fake answers as the extension does. Each test runs its calls on both, and compares all that they return or throw.
 *
 * @group quick
 */
final class ConformanceTest extends TestCase
{
    /** Returns the answers, in which the two agree. */
    private function onBoth(\Closure $calls, array $settings = []): array
    {
        $answers = [];
        foreach ([true, false] as $hasTally) {
            $site = $this->site(settings: $settings);
            $site->hasTally = $hasTally;
            $prelude = '<?php require "' . Machine::ROOT . '/php/fake.php"; Tally\Testing::reset();';
            $site->settings['auto_prepend_file'] = $site->write('prelude.php', $prelude);
            $plain = json_encode($site->run($calls), JSON_INVALID_UTF8_SUBSTITUTE);
            // The extension's errors begin with the function's name.
            $answers[] = json_decode(preg_replace('/(?<=Error: )[\w\\\\:]+\(\): /', '', $plain), true);
        }
        $this->assertSame(array_keys($answers[0]), array_keys($answers[1]));
        foreach ($answers[0] as $number => $ofTheExtension) {
            $this->assertSame($ofTheExtension, $answers[1][$number], "answer $number, seed " . Machine::seed());
        }
        return $answers[0];
    }

    public function testTheSignaturesAreTheSame(): void
    {
        preg_match_all('/^function (\w+)/m', file_get_contents(Machine::ROOT . '/php/fake/functions.php'), $names);
        $signatures = $this->onBoth(static function () use ($names) {
            $all = array_map(fn($name) => new \ReflectionFunction($name), $names[1]);
            foreach ([\Tally\Limit::class, \Tally\Verdict::class] as $class) {
                $all = [...$all, ...(new \ReflectionClass($class))->getMethods(\ReflectionMethod::IS_PUBLIC)];
            }
            $describe = fn($one) => "{$one->getType()} $one->name "
                . json_encode($one->isOptional() ? [$one->getDefaultValue()] : []);
            $signatures = (new \ReflectionClass(\Tally\Exception::class))->getConstants();
            foreach ($all as $function) {
                $parameters = array_map($describe, $function->getParameters());
                $signatures[$function->name] = [$parameters, (string) $function->getReturnType()];
            }
            ksort($signatures);
            return $signatures;
        });
        $this->assertGreaterThan(40, count($signatures));
    }

    public function testCountersAndViews(): void
    {
        [$seed, $time, $person] = [Machine::seed(), self::NOON, Browser::PERSON];
        $answers = $this->onBoth(static function () use ($seed, $time, $person) {
            mt_srand($seed);
            $any = fn(...$choices) => $choices[mt_rand(0, count($choices) - 1)];
            $answers = [];
            for ($n = 0; $n < 600; $n++) {
                tally_freeze_time($time += $any(0, 1, 59, 3000));
                $key = $any('', '/a', '/b', '7', '10', 'post:1', "\xff");
                $days = [$any(null, '2026-06-19', '2026-6-20'), $any(null, '2026-06-18', '2026-06-21')];
                $server = [
                    'HTTP_USER_AGENT' => $any($person, $person, "$person Edg/1", 'Googlebot/2.1', 'curl/8', ''),
                    'REMOTE_ADDR' => $any('192.0.2.1', '::ffff:192.0.2.1', '2001:db8:1:2ff::1', 'x'),
                    'REQUEST_URI' => $any('/a?x=1', '/b#y', 'http://shop.example'),
                    'REQUEST_METHOD' => $any('GET', 'GET', 'POST', 'HEAD'),
                    'HTTP_SEC_PURPOSE' => $any('', '', '', 'prefetch;prerender'),
                    'HTTP_HOST' => 'www.shop.example:8080',
                    'HTTP_REFERER' => $any('https://WWW.A.example./a', 'http://shop.example/', 'http://b.example:1'),
                ];
                $answers[] = match (mt_rand(0, 9)) {
                    0, 1 => tally_hit($key, mt_rand(0, 3)),
                    2, 3, 4 => [tally_view($any(null, $key), $server), tally_client($server)],
                    5 => [tally_hits($key, ...$days), tally_visitors($key, ...$days), tally_degraded()],
                    6 => [tally_hits_many(['x' => $key, 3 => 7], ...$days), tally_recent_hits($any(1, 60, 61, 9000))],
                    7 => [array_keys(tally_flush()), tally_referrers(9, ...$days)],
                    8 => [tally_flush()['rejected'], tally_top(mt_rand(0, 4), ...$days, prefix: $any('', '/'))],
                    9 => mt_rand(0, 9) === 0 ? tally_forget($key) : tally_is_bot($server['HTTP_USER_AGENT']),
                };
            }
            return [...$answers, tally_hit(str_repeat('k', 513)), tally_degraded(), tally_tick(), tally_degraded()];
        }, ['timezone' => 'Asia/Tokyo']);
        $this->assertSame([false, true, null, false], array_slice($answers, -4));
    }

    public function testLimits(): void
    {
        [$seed, $time] = [Machine::seed(), self::NOON];
        $answers = $this->onBoth(static function () use ($seed, $time) {
            mt_srand($seed);
            $any = fn(...$choices) => $choices[mt_rand(0, count($choices) - 1)];
            $limits = [
                new \Tally\Limit('plain', 4, 20),
                new \Tally\Limit('banning', 2, 30, ban: [5, 40, 20]),
                new \Tally\Limit('shadow', 2, 30, ban: [10], shadow: true),
                new \Tally\Limit('closed', 0, 9),
            ];
            $answers = [];
            for ($n = 0; $n < 5000; $n++) {
                tally_freeze_time($time += $any(0, 0, 0, 1, 2));
                [$key, $cost, $limit] = [$any('a', '7'), $any(1, 1, 1, 0, 2, 3, 5), $any(...$limits)];
                $answer = match (mt_rand(0, 9)) {
                    0 => attempt(fn() => tally_allow($key, 3, 30, $cost)),
                    1 => tally_limit($key, $any(5, 6), 30, $cost),
                    2 => tally_bucket($key, 5, 0.25, $cost),
                    3 => $limit->peek($key, $cost),
                    4 => $n % 5 ? $limit->refund($key, $cost) : [$limit->reset($key), tally_limit_reset($key)],
                    5 => attempt(fn() => $limit->reserve($key, $cost, $any(0, 7.5, 30))),
                    default => $limit->attempt($key, $cost),
                };
                $answers[] = $answer instanceof \Tally\Verdict ? [$answer, $answer->headers()] : $answer;
            }
            return $answers;
        });
        $verdicts = array_column(array_column(array_filter($answers, is_array(...)), 0), 'allowed');
        $this->assertBetween(0.2, 0.8, count(array_filter($verdicts)) / count($verdicts));
    }

    public function testAKeyKeepsWhatItHasUsedWhenItsLimitCrossesTenThousand(): void
    {
        $remaining = $this->onBoth(static function () {
            $left = fn(int $size, int $cost): int => (new \Tally\Limit('api', $size, 3600))
                ->attempt('k', $cost)->remaining;
            return [$left(10_000, 9000), $left(50_000, 0), $left(50_000, 500), $left(10_000, 1)];
        });
        $this->assertSame([1000, 41_000, 40_500, 499], $remaining);
    }

    public function testBucketsAtRatesThatFloatsCannotHold(): void
    {
        [$seed, $start] = [Machine::seed(), self::NOON];
        $answers = $this->onBoth(static function () use ($seed, $start) {
            $everySecond = times(15, fn($n) => tally_freeze_time($start + $n) ?? tally_bucket('k', 10, 0.1)->allowed);
            mt_srand($seed);
            $any = fn(...$choices) => $choices[mt_rand(0, count($choices) - 1)];
            $rates = [0.1, 0.2, 0.3, 0.7, 1.1, 1 / 3, 1 / 7, 1 / 49, 5 / 60, 100 / 3600, 1 / 86400, M_PI, 1e-9, 1e15];
            $time = $start + 15;
            $answers = [$everySecond];
            foreach ([...$rates, ...times(20, fn() => mt_rand(1, 999) / $any(100, 1000, 3600))] as $key => $rate) {
                foreach ([1, 3, 10, 2 ** 50] as $burst) {
                    for ($n = 0; $n < 60; $n++) {
                        tally_freeze_time($time += $any(0, 1, 1, 1, 3, 10));
                        $answers[] = tally_bucket("$key:$burst", $burst, $rate, $any(1, 1, 1, 0, mt_rand(1, $burst)));
                    }
                }
            }
            return $answers;
        });
        $this->assertSame([...array_fill(0, 11, true), ...array_fill(0, 4, false)], $answers[0]);
    }

    public function testNotifications(): void
    {
        [$seed, $time] = [Machine::seed(), self::NOON];
        $answers = $this->onBoth(static function () use ($seed, $time) {
            mt_srand($seed);
            $any = fn(...$choices) => $choices[mt_rand(0, count($choices) - 1)];
            $answers = [];
            for ($n = 0; $n < 500; $n++) {
                tally_freeze_time($time += $any(0, 1, 5));
                $key = $any('a', '7');
                $to = $any('ann@example.org', '@Ops; Ann <ann@example.org>,', 'root, root');
                $answers[] = match (mt_rand(0, 19)) {
                    0 => tally_limit_reset($key),
                    1, 2, 3 => tally_tick(),
                    default => tally_notify($key, 2, 30, $to, " $key: \r\n No. $n", "Body\n$n", digest: $n % 3 > 0),
                };
                $answers[] = count(\Tally\Testing::sent());
            }
            $sent = \Tally\Testing::sent();
            sort($sent); // Digests that fall due together go in no particular order.
            \Tally\Testing::reset();
            return [...$answers, ...$sent, \Tally\Testing::sent(), tally_notify('a', 1, 30, 'root', 'Afresh')];
        }, ['webhooks' => 'ops=json+http://127.0.0.1:' . Machine::port()]);
        $this->assertSame([[], true], array_slice($answers, -2));
        $subjects = array_column(array_filter($answers, is_array(...)), 'subject');
        $this->assertNotEmpty(preg_grep('/^a: No. \d+ \(\+\d+ more\)$/', $subjects));
    }

    public function testWrongArguments(): void
    {
        $errors = $this->onBoth(static fn() => array_map(attempt(...), [
            fn() => tally_hit('k', -1),
            fn() => tally_hits('k', '2026-02-30'),
            fn() => tally_visitors('k', null, 'yesterday'),
            fn() => tally_hits_many(['x' => 1.5]),
            fn() => tally_hits_many(range(0, 10_000)),
            fn() => tally_top(10_001),
            fn() => tally_referrers(-1),
            fn() => tally_recent_hits(0),
            fn() => tally_forget(str_repeat('k', 65_537)),
            fn() => tally_allow('k', 0, 1),
            fn() => tally_allow('k', 10_001, 1),
            fn() => tally_limit('k', 1, 0),
            fn() => tally_limit('k', 1, 1, 2),
            fn() => tally_bucket('k', 0, 1),
            fn() => tally_bucket('k', 1, NAN),
            fn() => tally_bucket('k', 1, 1, 2),
            fn() => new \Tally\Limit('', 1, 1),
            fn() => new \Tally\Limit('n', -1, 1),
            fn() => new \Tally\Limit('n', 1, 1, ban: [0]),
            fn() => (new \Tally\Limit('n', 1, 1))->attempt('k', -1),
            fn() => tally_notify('k', 1, 1, ' ', 'S'),
            fn() => tally_notify('k', 1, 1, 'nobody', 'S'),
            fn() => tally_notify('k', 1, 1, "a@example.org\nBcc: b@example.org", 'S'),
            fn() => tally_notify('k', 1, 1, 'https://a.example/', 'S'),
            fn() => tally_notify('k', 1, 1, 'root', str_repeat('s', 2001)),
            fn() => tally_notify('k', 1, 1, 'root', 'S', str_repeat('b', 131_073)),
            fn() => tally_freeze_time(0),
        ]));
        $this->assertSame($errors, preg_grep('/^ValueError: /', $errors));
    }
}
