<?php

declare(strict_types=1);

namespace Tally\Login;

use Tally\Limit;

/**
 * The limits that failed logins count against, and their keys.
 */
final class Limits
{
    private const MAX_FAILURES_OF_AN_ACCOUNT = 100;
    private const MAX_FAILURES_OF_A_DEVICE = 10;
    private const HOUR = 3600;

    /** Anybody can use these two up, so they have no ban. */
    public readonly Limit $ofName;
    public readonly Limit $ofAccount;
    public readonly Limit $ofDevice;

    /**
     * @param ?Limit $ofNameAtAddress A tighter limit for one name from one address, which a login clears.
     * @param string $name Begins the names of the other limits, as in `login, account`.
     * @param bool $exemptsDevicesFromAddress Whether a browser that has logged in before gets past those two limits.
     * @param string $application Ends the keys of the second, so that a login to another application clears none.
     * @param string $keySuffix Ends the other keys that two applications could both have.
     */
    public function __construct(
        public readonly Limit $ofAddress = new Limit('login', 5, 60, [900, 3600]),
        private readonly ?Limit $ofNameAtAddress = null,
        string $name = 'login',
        private readonly bool $exemptsDevicesFromAddress = true,
        private readonly string $application = '',
        private readonly string $keySuffix = '',
    ) {
        $this->ofName = new Limit("$name, name", self::MAX_FAILURES_OF_AN_ACCOUNT, self::HOUR);
        $this->ofAccount = new Limit("$name, account", self::MAX_FAILURES_OF_AN_ACCOUNT, self::HOUR);
        $this->ofDevice = new Limit("$name, device", self::MAX_FAILURES_OF_A_DEVICE, self::HOUR);
    }

    /** Lifts an account's lock, given its stored name. */
    public function unlock(string $account): void
    {
        $this->ofAccount->reset($account . $this->keySuffix);
        $this->ofName->reset(self::keyOf($account) . $this->keySuffix);
    }

    /**
     * @internal
     * @return non-empty-list<array{Limit, string}>
     */
    public function forClient(string $client, string $name): array
    {
        $limits = [[$this->ofAddress, $client . $this->keySuffix]];
        if ($this->ofNameAtAddress !== null) {
            $limits[] = [$this->ofNameAtAddress, $this->keyAt($client, $name)];
        }
        return $limits;
    }

    /**
     * @internal
     * @return non-empty-list<array{Limit, string}>
     */
    public function forDevice(string $device, string $client, string $name): array
    {
        $ofClient = $this->exemptsDevicesFromAddress ? [] : $this->forClient($client, $name);
        return [[$this->ofDevice, $device], ...$ofClient];
    }

    /**
     * @internal
     * @return array{Limit, string}
     */
    public function forName(string $name): array
    {
        return [$this->ofName, self::keyOf($name) . $this->keySuffix];
    }

    /**
     * @internal
     * @return array{Limit, string}
     */
    public function forAccount(string $account): array
    {
        return [$this->ofAccount, $account . $this->keySuffix];
    }

    /**
     * A padded name shares its key with the plain one, but may be another person's account, and so clears nothing.
     *
     * @internal
     */
    public function resetNameAtAddress(string $client, string $name): void
    {
        if (self::plain($name) === $name) {
            $this->ofNameAtAddress?->reset($this->keyAt($client, $name));
        }
    }

    private function keyAt(string $client, string $name): string
    {
        return rtrim("$client " . self::keyOf($name) . " $this->application");
    }

    /** It is hashed, since people type passwords there by mistake. `tally limits` hashes alike. */
    private static function keyOf(string $name): string
    {
        return substr(hash('sha256', strtolower(self::plain($name))), 0, 16);
    }

    /** Without padding and what cannot be seen. */
    private static function plain(string $name): string
    {
        return trim(preg_replace('/[\p{Cc}\p{Cf}]/u', '', $name) ?? $name);
    }
}
