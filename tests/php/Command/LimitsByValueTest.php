<?php

namespace Tests\Command;

use Tests\Support\Frameworks;
use Tests\Support\TestCase;

/** Support knows an address or a name, and not what Tally has made of it. */
final class LimitsByValueTest extends TestCase
{
    public function testAnAddressOrANameLiftsEveryLoginLimitThatHasIt(): void
    {
        $site = $this->site();
        $library = Frameworks::library();
        $site->run(static function () use ($library) {
            require "$library/src/autoload.php";
            $limits = new Tally\Login\Limits(ofNameAtAddress: new Tally\Limit('pair', 5, 60));
            $addresses = ['Ann' => '2001:db8:1:2::5', 'bob' => '203.0.113.9', 'cy' => '203.0.113.90'];
            foreach ($addresses as $name => $address) {
                $client = tally_client(['REMOTE_ADDR' => $address]);
                (new Tally\Login($name, strtolower($name), 'secret', $limits, $client))->attempt();
            }
            (new Tally\Limit('api', 5, 60))->attempt('customer ann');
        });
        $names = function (string ...$value) use ($site) {
            $names = array_column($site->command('limits', 'show', '--json', ...$value)->json(), 'name');
            return sort($names) ? $names : [];
        };
        $this->assertSame(['login', 'pair'], $names('2001:db8:1:2::77'));
        $this->assertSame(['login', 'pair'], $names('203.0.113.9'));
        $this->assertSame(['login, account', 'login, name', 'pair'], $names('ann'));

        foreach (['ann', '2001:db8:1:2::5', 'bob', '203.0.113.9'] as $value) {
            $this->assertSame(['reset' => true], $site->command('limits', 'reset', $value, '--json')->json());
        }
        $this->assertSame(['api', 'login', 'login, account', 'login, name', 'pair'], $names());
    }
}
