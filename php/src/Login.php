<?php

declare(strict_types=1);

namespace Tally;

use Tally\Login\DeviceCookie;
use Tally\Login\Limits;

/**
 * One attempt to log in. Call attempt() before checking the password, and succeed() if it was right.
 *
 * An address can be forged or shared, so failures also count against the account. A browser that has logged in to the
 * account before uses a small limit of its own first, so that others' guesses do not lock the owner out.
 *
 * The verdict depends on the name as it was typed, and never on which account that is. So it cannot tell an attacker
 * that an account exists, or that two names are one account. The account's own count, over all its names, is kept as
 * well. When that alone is used up, succeed() is false, and the right password is answered as a wrong one.
 */
final class Login
{
    private readonly string $client;
    private readonly DeviceCookie $cookie;
    private readonly ?string $device;

    /** @var list<array{Limit, string}> The limits and keys that this attempt has counted against. */
    private array $counted = [];
    private bool $isAllowed = false;
    private ?Verdict $accountLock = null;

    /**
     * @param string $name As it was typed.
     * @param ?string $account The stored name of the account that `$name` finds, or null if there is none.
     * @param string $secret Signs the cookie. Give the account's password_hash(), so that a new password revokes it.
     * @param ?string $client By default tally_client().
     * @param ?DeviceCookie $cookie By default the one in $_COOKIE.
     */
    public function __construct(
        private readonly string $name,
        private readonly ?string $account,
        #[\SensitiveParameter] private readonly string $secret,
        private readonly Limits $limits = new Limits(),
        ?string $client = null,
        ?DeviceCookie $cookie = null,
    ) {
        $this->client = $client ?? tally_client();
        $this->cookie = $cookie ?? DeviceCookie::received();
        $this->device = $account === null ? null : $this->cookie->deviceFor($account, $secret);
    }

    /** Counts a failure, until succeed() takes it back. The verdict is that of the limit with least left. */
    public function attempt(): Verdict
    {
        return $this->decide($this->count(...));
    }

    /** Decides as attempt() would, and counts nothing. */
    public function peek(): Verdict
    {
        return $this->decide(static fn (Limit $limit, string $key): Verdict => $limit->peek($key));
    }

    /**
     * For a token or a link, which guesses at the account's password must not block.
     *
     * @internal
     */
    public function attemptWithoutPassword(): Verdict
    {
        return $this->askEach($this->limits->forClient($this->client, $this->name), $this->count(...));
    }

    /** After the right password. If this is false, answer as for a wrong one. Otherwise it has set the cookie. */
    public function succeed(): bool
    {
        if (!$this->isAllowed || $this->account === null) {
            return false;
        }
        $this->cookie->with($this->account, $this->secret)->send();
        $this->forgive();
        return true;
    }

    /**
     * The refusal by the account's own count, if the last verdict hid one.
     *
     * @internal
     */
    public function accountLock(): ?Verdict
    {
        return $this->accountLock;
    }

    /**
     * The address keeps its earlier failures, or a guesser could clear them with an account of their own.
     *
     * @internal
     */
    public function forgive(): void
    {
        $this->refund();
        $this->limits->resetNameAtAddress($this->client, $this->name);
    }

    /** @param \Closure(Limit, string): Verdict $ask */
    private function decide(\Closure $ask): Verdict
    {
        $this->counted = [];
        $this->accountLock = null;
        $verdict = $this->device === null
            ? null
            : $this->askEach($this->limits->forDevice($this->device, $this->client, $this->name), $ask);
        if ($verdict === null || !$verdict->allowed) {
            $verdict = $this->decideForAStranger($ask);
        }
        $this->isAllowed = $verdict->allowed && $this->accountLock() === null;
        return $verdict;
    }

    /** @param \Closure(Limit, string): Verdict $ask */
    private function decideForAStranger(\Closure $ask): Verdict
    {
        // The client's limits come first, so they bound how many made-up names take a record in the store.
        $limits = [...$this->limits->forClient($this->client, $this->name), $this->limits->forName($this->name)];
        $verdict = $this->askEach($limits, $ask);
        if ($verdict->allowed && $this->account !== null) {
            $ofAccount = $ask(...$this->limits->forAccount($this->account));
            $this->accountLock = $ofAccount->allowed ? null : $ofAccount;
        }
        return $verdict;
    }

    /**
     * A refusal uses nothing up, so that trying a locked account earns nobody a ban.
     *
     * @param non-empty-list<array{Limit, string}> $limits
     * @param \Closure(Limit, string): Verdict $ask
     */
    private function askEach(array $limits, \Closure $ask): Verdict
    {
        $tightest = null;
        foreach ($limits as [$limit, $key]) {
            $verdict = $ask($limit, $key);
            if (!$verdict->allowed) {
                $this->refund();
                return $verdict;
            }
            if ($tightest === null || $verdict->remaining <= $tightest->remaining) {
                $tightest = $verdict;
            }
        }
        return $tightest;
    }

    private function count(Limit $limit, string $key): Verdict
    {
        $verdict = $limit->attempt($key);
        if ($verdict->allowed) {
            $this->counted[] = [$limit, $key];
        }
        return $verdict;
    }

    private function refund(): void
    {
        foreach ($this->counted as [$limit, $key]) {
            $limit->refund($key);
        }
        $this->counted = [];
    }
}
