<?php

namespace Tests\Frameworks;

use Tests\Support\Frameworks;
use Tests\Support\Laravel;
use Tests\Support\Machine;
use Tests\Support\TestCase;

/** The same random requests and calls get the same answers from Laravel with Tally and without. */
final class LaravelDifferentialTest extends TestCase
{
    /** The answers, and how many files Laravel's cache then has. */
    private static function answers(Laravel $app, int $seed, int $count, string $prelude = ''): array
    {
        $cache = $app->site->environment['CACHE_PATH'] = Machine::folder('cache');
        $app->site->environment['APP_KEY'] = md5(random_bytes(8));
        $answers = $app->run(static function () use ($seed, $count) {
            require base_path('app/RandomCalls.php');
            return (new App\RandomCalls($seed))->make($count);
        }, $prelude);
        return [$answers, count(glob("$cache/*/*/*"))];
    }

    /**
     * @testWith ["the host", 1500]
     *           ["the cluster", 400]
     *           ["the fake", 600]
     */
    public function testTallyAnswersAsLaravelDoes(string $keeper, int $count): void
    {
        $app = new Laravel($this->site('mysql', ['cluster' => (int) ($keeper === 'the cluster')]));
        $app->site->environment['APP_ENV'] = $keeper === 'the fake' ? 'testing' : 'production';
        $app->site->hasTally = $keeper !== 'the fake';
        $prelude = $keeper === 'the fake' ? "require '" . Frameworks::library() . "/fake.php';" : '';

        foreach (range(1, Machine::scale(1, 20)) as $round) {
            $seed = Machine::seed() + $round;
            $app->useOwnThrottle();
            [$theirs, $theirFiles] = self::answers($app, $seed, $count);
            $app->useOwnThrottle(false);
            [$ours, $ourFiles] = self::answers($app, $seed, $count, $prelude);

            foreach ($theirs as $step => $call) {
                $this->assertSame($call, $ours[$step], "step $step of seed $seed");
            }
            $statuses = array_count_values(array_filter(array_column($theirs, 2), is_int(...)));
            $refusals = ($statuses[429] ?? 0) + ($statuses[420] ?? 0);
            $this->assertGreaterThan(0, min($statuses[200], $refusals, $theirFiles));
            // In a test, the cache has an entry by which Tally notices a flush.
            $this->assertSame([(int) ($keeper === 'the fake'), false], [$ourFiles, isset($statuses[500])]);
        }
        $this->assertSame('', $app->site->log());
    }
}
